import type { Call } from "../connection/calls.js";
import { RoomlogError } from "../errors.js";
import type { Config } from "../options.js";
import { backoff, type Cancel, type Scope } from "../scope.js";
import type { Item } from "./item.js";

const MAX_IN_FLIGHT = 1000;

export interface LaneHost {
  config: Config;
  scope: Scope;
  stored(item: Item, result: unknown): void;
  refused(item: Item, error: RoomlogError): void;
  delayed(item: Item, error: RoomlogError): void;
  /** The lane may have more to send. */
  pump(): void;
}

/**
 * One room's pending writes, sent in order without waiting for answers.
 *
 * Each names the unacknowledged write before it as `prev`, so when one is not stored, the server refuses
 * all that follow with `conflict`. The lane then lets the answers drain and starts again from its first write.
 * Links are made anew at each sending and the first write has none, so a write that was refused for good, or
 * whose id the server has long forgotten, holds nothing up.
 */
export class Lane {
  readonly room: string;
  items = new Set<Item>();
  readonly #host: LaneHost;
  #inFlight = 0;
  #window = MAX_IN_FLIGHT;
  #draining = false;
  #failures = 0;
  #pause: { cancel: Cancel; asked: boolean } | undefined;

  constructor(room: string, host: LaneHost) {
    this.room = room;
    this.#host = host;
  }

  /** Marks as in flight, and returns, all that can be sent now. */
  take(): Call[] {
    const calls: Call[] = [];
    this.#draining &&= this.#inFlight > 0;
    if (this.#draining || this.#pause) return calls;
    let prev: string | undefined;
    for (const item of this.items) {
      if (this.#inFlight >= this.#window) break;
      if (!item.inFlight) {
        if (Date.now() - item.saved.createdAt > this.#host.config.maxOutboxAgeMs) {
          this.#host.refused(
            item,
            new RoomlogError("expired", "the write waited too long to be sent safely"),
          );
          continue;
        }
        calls.push(this.#call(item, prev));
      }
      prev = item.saved.id;
    }
    return calls;
  }

  /** Ends a backoff, which a new connection makes pointless. A wait that the server asked for stands. */
  reconnected(): void {
    if (!this.#pause?.asked) this.stop();
  }

  stop(): void {
    this.#pause?.cancel();
    this.#pause = undefined;
  }

  #call(item: Item, prev: string | undefined): Call {
    const { id, write } = item.saved;
    const command = write.type === "mark_read" ? write : { ...write, id, prev };
    item.inFlight = true;
    this.#inFlight++;
    const done = (error: RoomlogError | undefined, result: unknown) => {
      if (this.#host.scope.closed) return;
      item.inFlight = false;
      this.#inFlight--;
      if (!error) {
        this.#failures = 0;
        this.#window = Math.min(this.#window + 1, MAX_IN_FLIGHT);
        this.#host.stored(item, result);
      } else {
        this.#draining = true;
        // The fault may lie with the write before, or with its id. Only sending it as the first will tell.
        const maybeInherited =
          prev !== undefined && (error.code === "conflict" || error.code === "bad_request");
        if (error.retryable) this.#wait(item, error);
        else if (!maybeInherited) this.#host.refused(item, error);
      }
      this.#host.pump();
    };
    return { command, done };
  }

  #wait(item: Item, error: RoomlogError): void {
    const { config, scope } = this.#host;
    const asked = error.code === "rate_limited";
    // Sending the whole queue again would only have most of it refused again.
    if (asked) this.#window = 1;
    this.#host.delayed(item, error);
    if (this.#pause) return;
    const delayMs = (error.retryAfterMs ?? 0) + backoff(this.#failures++, 100, config.maxBackoffMs);
    const cancel = scope.after(delayMs, () => {
      this.#pause = undefined;
      this.#host.pump();
    });
    this.#pause = { cancel, asked };
  }
}
