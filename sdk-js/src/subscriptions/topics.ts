import type { Call } from "../connection/calls.js";
import type { Connection } from "../connection/connection.js";
import type { RoomlogError } from "../errors.js";
import type { Config } from "../options.js";
import type { Command, Frame } from "../protocol.js";
import { backoff, type Cancel, oncePerTick, type Scope } from "../scope.js";

/** The inbox's key among the rooms. No room has this name. */
export const INBOX = "*";

/** Something that the client follows on the server: a room or the inbox. */
export interface Topic {
  readonly wanted: boolean;
  readonly unsubscribe: Command;
  /** Subscribes as things stand now. `done` hears only the latest request's answer, and no passing fault. */
  subscribe(): Call;
  frame(frame: Frame): void;
  /** The connection is down. */
  lost(): void;
  closed?(reason: RoomlogError): void;
}

interface Slot {
  topic: Topic;
  latest?: Call;
  failures: number;
  cancelRetry?: Cancel;
}

/** Keeps the server's subscriptions equal to the wanted ones, on whatever link there is. */
export class Topics {
  readonly #slots = new Map<string, Slot>();
  readonly #changed = new Set<string>();
  readonly #config: Config;
  readonly #scope: Scope;
  readonly #connection: Connection;

  constructor(config: Config, scope: Scope, connection: Connection) {
    this.#config = config;
    this.#scope = scope;
    this.#connection = connection;
    scope.onClose((reason) => {
      for (const { topic } of this.#slots.values()) topic.closed?.(reason);
    });
  }

  get(key: string): Topic | undefined {
    return this.#slots.get(key)?.topic;
  }

  /** Notes that a topic is new, unwanted, or must be asked for again. One tick's changes go out together. */
  update(key: string, topic: Topic): void {
    if (!this.#slots.has(key)) this.#slots.set(key, { topic, failures: 0 });
    this.#changed.add(key);
    this.#connection.start();
    this.flush();
  }

  readonly flush = oncePerTick(() => {
    const { link } = this.#connection;
    const calls: Call[] = [];
    for (const key of this.#changed) {
      const slot = this.#slots.get(key);
      if (slot && !slot.topic.wanted) {
        this.#remove(key, slot);

        if (link?.send && slot.latest) calls.push({ command: slot.topic.unsubscribe, done() {} });
      } else if (slot && link?.send) calls.push(this.#request(key, slot));
    }
    if (link?.send) this.#connection.send(calls);
    else if (link && this.#changed.size) this.#connection.reopen();
    // A stream that is still opening has asked for the old set, so until it is ready the marks stay.
    if (link) this.#changed.clear();
  });

  /** Everything that a new link must ask for. */
  all(): Call[] {
    this.#changed.clear();
    return [...this.#slots].flatMap(([key, slot]) => {
      if (slot.topic.wanted) return this.#request(key, slot);
      this.#remove(key, slot);
      return [];
    });
  }

  frame(frame: Frame): void {
    if ("room" in frame) this.get(frame.type === "inbox" ? INBOX : frame.room)?.frame(frame);
  }

  lost(): void {
    for (const { topic } of this.#slots.values()) topic.lost();
  }

  #remove(key: string, slot: Slot): void {
    slot.cancelRetry?.();
    this.#slots.delete(key);
  }

  #request(key: string, slot: Slot): Call {
    const call = slot.topic.subscribe();
    slot.latest = call;
    slot.cancelRetry?.();
    const done = (error: RoomlogError | undefined, result: unknown) => {
      if (slot.latest !== call || this.#slots.get(key) !== slot || this.#scope.closed) return;
      if (!error?.retryable) {
        slot.failures = 0;
        call.done(error, result);
      } else if (this.#connection.link) {
        const delayMs = (error.retryAfterMs ?? 0) + backoff(slot.failures++, 500, this.#config.maxBackoffMs);
        slot.cancelRetry = this.#scope.after(delayMs, () => this.update(key, slot.topic));
      }
    };
    return { command: call.command, done };
  }
}
