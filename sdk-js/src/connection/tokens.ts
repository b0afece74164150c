import { RoomlogError, unavailable } from "../errors.js";
import type { Config } from "../options.js";
import type { Scope } from "../scope.js";

const RENEW_AHEAD_MS = 60_000;
const MIN_RENEW_INTERVAL_MS = 1000;
const RETRY_RENEW_MS = 5000;

/** Reads a JWT's claims without checking them, which is the server's job. */
function claimsOf(token: string): { sub?: string; exp?: number; iat?: number } {
  try {
    const bytes = atob((token.split(".")[1] ?? "").replace(/-/g, "+").replace(/_/g, "/"));
    const escaped = bytes.replace(/[%\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`);
    return JSON.parse(decodeURIComponent(escaped)) ?? {};
  } catch {
    return {};
  }
}

/** Keeps the current token, renews it ahead of expiry, and holds the client to one user. */
export class Tokens {
  user: string | undefined;
  readonly renewable: boolean;
  /** Wall-clock time, which unlike a timer runs on while the device sleeps. */
  renewAt = Number.POSITIVE_INFINITY;
  /** Resolves once it is known whose client this is, or that it closed first. */
  readonly identified: Promise<string | undefined>;
  readonly #config: Config;
  readonly #scope: Scope;
  #resolveUser!: (user: string | undefined) => void;
  #token: string | undefined;
  #expiresAt = 0;
  #fetching: Promise<string> | undefined;

  constructor(config: Config, scope: Scope) {
    this.#config = config;
    this.#scope = scope;
    const { token, user } = config;
    this.renewable = typeof token === "function";
    this.user = user ?? (typeof token === "string" ? claimsOf(token).sub : undefined);
    this.identified = new Promise((resolve) => {
      this.#resolveUser = resolve;
    });
    if (this.user || !this.renewable) this.#resolveUser(this.user ?? "");
    scope.onClose(() => this.#resolveUser(undefined));
  }

  /** Concurrent callers share one call of the token function. */
  async get(): Promise<string | undefined> {
    const source = this.#config.token;
    if (this.#scope.closed) throw this.#scope.closed;
    if (!source) return undefined;
    if (this.#token && Date.now() < this.renewAt) return this.#token;
    this.#fetching ??= this.#fetch(async () => (typeof source === "string" ? source : source())).finally(
      () => {
        this.#fetching = undefined;
      },
    );
    return this.#fetching;
  }

  /** Like `identified`, but asks for a token if that is what it takes. */
  identify(): Promise<string | undefined> {
    if (!this.user) this.get().catch(() => {});
    return this.identified;
  }

  /** Forgets a token that the server refused, unless a newer one has replaced it. */
  discard(token: string | undefined): void {
    if (token === this.#token) this.#token = undefined;
  }

  /** Makes the next `get` ask for a token, since even one that is on its way may predate a change of grants. */
  async forget(): Promise<void> {
    await this.#fetching?.catch(() => {});
    this.#token = undefined;
  }

  async #fetch(source: () => Promise<string>): Promise<string> {
    let token: string;
    try {
      token = await this.#scope.within(this.#config.requestTimeoutMs, "getting a token", source());
      if (!token || typeof token !== "string") throw new TypeError("the token function returned no string");
    } catch (cause) {
      const error = unavailable("getting a token", cause);
      if (error.code === "unauthorized") this.#scope.close(error);
      this.renewAt = Date.now() + RETRY_RENEW_MS;
      if (this.#token && Date.now() < this.#expiresAt && !this.#scope.closed) return this.#token;
      this.#token = undefined;
      throw error;
    }
    this.#accept(token);
    return token;
  }

  #accept(token: string): void {
    const { sub, exp = Number.POSITIVE_INFINITY, iat = Number.NEGATIVE_INFINITY } = claimsOf(token);
    this.user ??= sub;
    if (sub && sub !== this.user) {
      // Going on would post one user's outbox in another's name.
      const error = new RoomlogError("user_changed", `the token is for "${sub}", not "${this.user}"`);
      this.#scope.close(error);
      throw error;
    }
    if (this.user) this.#resolveUser(this.user);

    // A new token that seems expired, or to outlive its own term, shows that this device's clock is off.
    const now = Date.now();
    const term = (exp - iat) * 1000;
    const left = exp * 1000 > now ? Math.min(exp * 1000 - now, term) : term;
    this.#token = token;
    this.#expiresAt = now + left;
    this.renewAt = this.renewable
      ? now + Math.max(left - Math.min(left / 3, RENEW_AHEAD_MS), MIN_RENEW_INTERVAL_MS)
      : Number.POSITIVE_INFINITY;
  }
}
