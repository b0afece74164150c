import { type ErrorCode, RoomlogError } from "@roomlog/client";
import { nameOf } from "../lib/names";

const TIMEOUT_MS = 30_000;

async function post<T>(path: string, body: object, token?: string): Promise<T> {
  const response = await fetch(`/demo/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => undefined);
  const answer = await response?.json().catch(() => undefined);
  if (response?.ok && answer) return answer;
  const error: { code: ErrorCode; message: string } | undefined = answer?.error;
  throw new RoomlogError(error?.code ?? "unavailable", error?.message ?? "the server can't be reached");
}

export async function login(name: string): Promise<{ token: string; user: string }> {
  try {
    return await post("login", { name });
  } catch (error) {
    if ((error as RoomlogError).code !== "not_found") throw error;
    throw new RoomlogError("not_found", "this server has no sign-in: start it with roomlog serve --demo");
  }
}

/** What only the app's backend may do, on behalf of one user. */
export class Backend {
  readonly #name: string;
  #token: string | undefined;

  constructor(user: string) {
    this.#name = nameOf(user);
  }

  readonly freshToken = async (): Promise<string> => {
    try {
      this.#token = (await login(this.#name)).token;
      return this.#token;
    } catch (error) {
      const { retryable, message } = error as RoomlogError;
      // This code tells the client to stop asking.
      throw retryable ? error : new RoomlogError("unauthorized", message);
    }
  };

  createServer(name: string) {
    return this.#post<{ server: string }>("servers", { name });
  }

  createChannel(server: string, name: string, topic: string) {
    return this.#post<{ channel: string }>(`servers/${server}/channels`, { name, topic });
  }

  join(server: string) {
    return this.#post(`servers/${server}/join`, {});
  }

  leave(server: string) {
    return this.#post(`servers/${server}/leave`, {});
  }

  /** No role is a kick, or lifts a ban. */
  setRole(server: string, user: string, role: "moderator" | "member" | "banned" | null) {
    return this.#post(`servers/${server}/roles`, { name: nameOf(user), role });
  }

  openDirect(user: string) {
    return this.#post<{ room: string }>("directs", { name: nameOf(user) });
  }

  async #post<T>(path: string, body: object): Promise<T> {
    try {
      return await post(path, body, this.#token ?? (await this.freshToken()));
    } catch (error) {
      if ((error as RoomlogError).code !== "unauthorized") throw error;
      return post(path, body, await this.freshToken());
    }
  }
}
