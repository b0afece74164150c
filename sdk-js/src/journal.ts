import type { Config, KeyValueStorage } from "./options.js";
import type { Scope } from "./scope.js";

/** Joins parts that may hold any character into a key that no other parts give. */
export function keyOf(...parts: string[]): string {
  return parts.map((part) => `${JSON.stringify(part)}/`).join("");
}

/**
 * One user's share of the storage. Each record has a key of its own and is never read to be changed,
 * so tabs need no lock. A storage fault is reported, and the client goes on from memory.
 */
export class Journal {
  readonly #config: Config;
  readonly #scope: Scope;
  readonly #user: Promise<string | undefined>;
  readonly #unwritten = new Map<string, unknown>();
  #tail: Promise<unknown> = Promise.resolve();

  constructor(config: Config, scope: Scope, user: Promise<string | undefined>) {
    this.#config = config;
    this.#scope = scope;
    this.#user = user;
  }

  /** Stores `value`, or removes the key if it is undefined. Writes to one key coalesce. */
  write(key: string, value?: unknown): void {
    if (!this.#config.storage) return;
    if (!this.#unwritten.size) {
      void this.#enqueue((storage, prefix) => {
        const changes = [...this.#unwritten];
        this.#unwritten.clear();
        return Promise.all(
          changes.map(async ([key, value]) =>
            value === undefined
              ? storage.removeItem(prefix + key)
              : storage.setItem(prefix + key, JSON.stringify(value)),
          ),
        );
      });
    }
    this.#unwritten.set(key, value);
  }

  read<T>(key: string): Promise<T | undefined> {
    return this.#enqueue((storage, prefix) => this.#parse<T>(storage, prefix + key));
  }

  /** The records whose keys start with `start`, or undefined if the storage can't tell. */
  list<T>(start: string): Promise<(T | undefined)[] | undefined> {
    return this.#enqueue(async (storage, prefix) => {
      const keys = (await storage.getAllKeys()).filter((key) => key.startsWith(prefix + start));
      return Promise.all(keys.map((key) => this.#parse<T>(storage, key)));
    });
  }

  async flushed(): Promise<void> {
    await this.#tail;
  }

  async #parse<T>(storage: KeyValueStorage, key: string): Promise<T | undefined> {
    const text = await storage.getItem(key);
    try {
      return text ? JSON.parse(text) : undefined;
    } catch (cause) {
      this.#scope.report(new Error(`the stored record ${key} is damaged`, { cause }));
    }
  }

  #enqueue<T>(work: (storage: KeyValueStorage, prefix: string) => Promise<T>): Promise<T | undefined> {
    const { storage, url, timeoutMs } = this.#config;
    const result = this.#tail.then(async () => {
      const user = storage && (await this.#user);
      if (!storage || user === undefined) return;
      const working = work(storage, `roomlog/${keyOf(url, user)}`);
      try {
        // A storage that hangs must not hold up sending, but closing waits for the last writes.
        return await this.#scope.within(timeoutMs, "the storage", working);
      } catch (error) {
        if (error === this.#scope.closed) await working.catch(this.#scope.report);
        else this.#scope.report(error);
      }
    });
    this.#tail = result;
    return result;
  }
}
