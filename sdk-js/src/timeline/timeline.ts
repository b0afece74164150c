import type { RoomlogError } from "../errors.js";
import type { MessagePage, RoomEvent } from "../protocol.js";
import type { Room } from "../room.js";
import { backoff, type Cancel } from "../scope.js";
import { Cell, type Store } from "../store.js";
import { OwnWrites } from "./own-writes.js";
import type { TimelineOptions, TimelineState } from "./types.js";
import { MessageWindow } from "./window.js";

const MAX_PAGE = 200;
const MAX_RETRY_MS = 15_000;
/** A read that this many events overtake is made again. */
const MAX_OVERTAKING = 10_000;

type Kind = NonNullable<TimelineState["loading"]>;
type Progress = Pick<TimelineState, "status" | "loading" | "error" | "caughtUp" | "reset">;

/** Reads pages, and returns what to do with them. The window changes in one step, when all are in. */
type Read<Data> = () => Promise<{ page: MessagePage<Data>; commit(): void } | undefined>;

/**
 * A room's or a thread's messages, with history joined to live events. It runs while it has a listener,
 * and picks up where it was when it gets one again.
 *
 * Its methods never reject. A failure shows as `error` in the state.
 */
export class Timeline<Data = unknown> implements Store<TimelineState<Data>> {
  readonly get: () => TimelineState<Data>;
  readonly subscribe: (listener: (state: TimelineState<Data>) => void) => () => void;
  readonly #room: Room<Data>;
  readonly #options: TimelineOptions;
  readonly #pageSize: number;
  readonly #window: MessageWindow<Data>;
  readonly #own: OwnWrites<Data>;
  readonly #cell: Cell<TimelineState<Data>>;
  readonly #paging = new Map<Kind, Promise<void>>();
  #progress: Progress = { status: "loading" };
  /** The last event applied. Unknown until the first page is in. */
  #position: { offset: number; epoch: string | undefined } | undefined;
  /** The events that arrived during the current read, whose page may be older than they are. */
  #overtaking: RoomEvent<Data>[] | undefined;
  #reads: Promise<void> = Promise.resolve();
  /** A read without which the window is wrong or empty, so it is tried until it works. */
  #owed: Read<Data> | undefined;
  #failures = 0;
  #running = false;
  #following = true;
  #cancelRetry: Cancel | undefined;
  #unsubscribe: Cancel | undefined;

  constructor(room: Room<Data>, options: TimelineOptions = {}) {
    const { thread, around, pageSize = 50, maxMessages = 500 } = options;
    this.#room = room;
    this.#options = options;
    this.#pageSize = Math.min(pageSize, MAX_PAGE);
    this.#window = new MessageWindow(thread, Math.max(maxMessages, 2 * this.#pageSize));
    this.#own = new OwnWrites(room);
    this.#owed = this.#readWindow(around);
    this.#cell = new Cell(
      room.scope,
      () => {
        const { messages, root, hasOlder, hasNewer } = this.#window;
        const head = this.#position?.offset ?? 0;
        return {
          ...this.#progress,
          ...this.#own.overlay(messages, root, thread, head),
          hasOlder,
          hasNewer,
          head,
        };
      },
      () => this.#start(),
    );
    this.get = this.#cell.get;
    this.subscribe = this.#cell.subscribe;
  }

  /** Adds the page before the oldest message. Calls made while it loads share that load. */
  readonly loadOlder = (): Promise<void> =>
    this.#page("older", async () => {
      const { hasOlder, oldest } = this.#window;
      if (!hasOlder) return;
      const page = await this.#fetch({ before: oldest });
      return { page, commit: () => (oldest ? this.#window.prepend(page) : this.#window.replace(page)) };
    });

  /** Adds the page after the newest message. */
  readonly loadNewer = (): Promise<void> =>
    this.#page("newer", async () => {
      const { hasNewer, newest } = this.#window;
      if (!hasNewer) return;
      const page = await this.#fetch({ after: newest ?? 0 });
      return { page, commit: () => this.#window.append(page) };
    });

  /** Brings the message at `offset` into the window, with its neighbours, unless it is there already. */
  readonly jumpTo = (offset: number): Promise<void> =>
    this.#enqueue("window", async () => {
      const present = this.#window.messages.some((message) => message.offset === offset);
      return present ? undefined : this.#readWindow(offset)();
    });

  /** Returns to the newest messages. It also starts a timeline in the `error` status again. */
  readonly jumpToPresent = (): Promise<void> =>
    this.#enqueue("window", async () =>
      this.#position && !this.#window.hasNewer ? undefined : this.#readWindow()(),
    );

  /**
   * Says whether the user is at the bottom, as is assumed at first. While they are not, a full window stops
   * taking new messages and sets `hasNewer`, rather than drop the old ones that they are reading.
   */
  readonly setFollowing = (following: boolean): void => {
    this.#following = following;
  };

  #start(): Cancel {
    const { connection } = this.#room.client;
    const stopOwn = this.#own.follow(() => this.#cell.changed());
    const stopConnection = connection.subscribe(({ status }) => {
      if (status === "connected" && this.#failures) this.#payOwed();
    });
    this.#running = true;
    this.#cell.changed();
    if (!this.#position) this.#owed ??= this.#readWindow();
    this.#listen();
    this.#payOwed();
    return () => {
      this.#running = false;
      stopOwn();
      stopConnection();
      this.#cancelRetry?.();
      this.#stopListening();
    };
  }

  #listen(): void {
    const position = this.#position;
    if (!position || !this.#running || this.#unsubscribe || this.#room.scope.closed) return;
    this.#unsubscribe = this.#room.subscribe(
      {
        after: position.offset,
        epoch: position.epoch,
        maxReplay: this.#options.maxReplay ?? 5000,
        onLive: (caughtUp) => caughtUp.resumed && this.#update({ caughtUp }),
        onError: (error) => this.#fail(error),
        onGap: ({ first, reason }) => {
          position.offset = first - 1;
          this.#update({ reset: { reason } });
          const atPresent = this.#following && !this.#window.hasNewer;
          // Appending now would hide the hole.
          this.#window.hasNewer = true;
          this.#owe(atPresent ? this.#readWindow() : this.#reread);
        },
      },
      (event) => {
        position.offset = event.offset;
        if (this.#overtaking && this.#overtaking.length < MAX_OVERTAKING) this.#overtaking.push(event);
        this.#apply(event);
        // The erased user's reactions and replies are gone, and no event says from where.
        if (event.type === "purge") this.#owe(this.#owed ?? this.#reread);
        this.#cell.changed();
      },
    );
  }

  #stopListening(): void {
    this.#unsubscribe?.();
    this.#unsubscribe = undefined;
  }

  #apply(event: RoomEvent<Data>): void {
    // Sliding during a read of older messages would open a hole between them and the window.
    const slide = this.#following && this.#progress.loading !== "older";
    this.#window.apply(event, this.#room.client.connection.get().user, slide);
  }

  /** Drops all that was read. After a change of data set it starts afresh, and otherwise it stops. */
  #fail(error: RoomlogError): void {
    this.#stopListening();
    this.#window.clear();
    this.#own.clear();
    this.#position = this.#overtaking = this.#owed = undefined;
    if (error.code === "epoch_changed" || error.code === "offset_ahead") {
      this.#update({ status: "loading", reset: { reason: error.code } });
      this.#owe(this.#readWindow());
    } else this.#update({ status: "error", error });
  }

  #fetch(query: { before?: number; after?: number; around?: number; limit?: number; thread?: undefined }) {
    const { thread } = this.#options;
    return this.#room.messages({ thread, limit: this.#pageSize, epoch: this.#position?.epoch, ...query });
  }

  /** A thread's root comes first, so that its page has the lowest head and no event is missed for it. */
  async #fetchRoot(): Promise<MessagePage<Data> | undefined> {
    const { thread } = this.#options;
    return thread ? this.#fetch({ thread: undefined, after: thread - 1, limit: 1 }) : undefined;
  }

  #readWindow(around?: number): Read<Data> {
    return async () => {
      const root = await this.#fetchRoot();
      const page = await this.#fetch({ around });
      return { page: root ?? page, commit: () => this.#replace(root, [page]) };
    };
  }

  /** Reads the window's own messages again, so that the user keeps their place. */
  readonly #reread: Read<Data> = async () => {
    const root = await this.#fetchRoot();
    const pages: MessagePage<Data>[] = [];
    const { oldest = 1, newest = 0, hasNewer } = this.#window;
    let after = oldest - 1;
    for (let more = true; more; ) {
      const page = await this.#fetch({ after, limit: Math.min(2 * this.#pageSize, MAX_PAGE) });
      pages.push(page);
      after = page.messages.at(-1)?.offset ?? Number.POSITIVE_INFINITY;
      more = page.has_newer && after < (hasNewer ? newest : (pages[0]?.head ?? 0));
    }
    return { page: root ?? (pages[0] as MessagePage<Data>), commit: () => this.#replace(root, pages) };
  };

  #replace(root: MessagePage<Data> | undefined, pages: MessagePage<Data>[]): void {
    if (root) this.#window.setRoot(root);
    for (const [index, page] of pages.entries()) {
      if (index) this.#window.append(page);
      else this.#window.replace(page);
    }
  }

  #owe(read: Read<Data>): void {
    // A debt that arises during a read is a new one, since that read may be older than its cause.
    this.#owed = () => read();
    this.#payOwed();
  }

  #payOwed(): void {
    this.#cancelRetry?.();
    if (!this.#owed || !this.#running) return;
    void this.#enqueue("window", async () => {
      const owed = this.#owed;
      const result = await owed?.();
      return (
        result && {
          page: result.page,
          commit: () => {
            result.commit();
            if (this.#owed === owed) this.#owed = undefined;
          },
        }
      );
    });
  }

  #page(kind: Kind, read: Read<Data>): Promise<void> {
    const loading =
      this.#paging.get(kind) ?? this.#enqueue(kind, read).then(() => void this.#paging.delete(kind));
    this.#paging.set(kind, loading);
    return loading;
  }

  // One read at a time, so that each starts from the window that the last one left.
  #enqueue(kind: Kind, read: Read<Data>): Promise<void> {
    this.#reads = this.#reads.then(async () => {
      this.#update({ loading: kind });
      try {
        while (!(await this.#attempt(read)));
      } catch (error) {
        this.#readFailed(error as RoomlogError);
      }
      this.#overtaking = undefined;
      this.#update({ loading: undefined });
    });
    return this.#reads;
  }

  /** Reports false if the read must be made again. */
  async #attempt(read: Read<Data>): Promise<boolean> {
    const overtaking: RoomEvent<Data>[] = [];
    const { reset } = this.#progress;
    this.#overtaking = overtaking;
    const result = await read();
    if (!result || this.#overtaking !== overtaking) return true;
    if (overtaking.length === MAX_OVERTAKING || reset !== this.#progress.reset) return false;

    result.commit();
    for (const event of overtaking) this.#apply(event);
    if (!this.#position) this.#owed = undefined;
    this.#position ??= { offset: result.page.head, epoch: result.page.epoch };
    this.#failures = 0;
    this.#update({ status: "ready", error: undefined });
    this.#listen();
    return true;
  }

  #readFailed(error: RoomlogError): void {
    if (error.code === "closed") return;
    if (error.code === "epoch_changed" || (!error.retryable && !this.#position)) {
      this.#fail(error);
      return;
    }
    this.#update({ error });
    if (!this.#owed || !this.#running || !error.retryable) return;
    this.#cancelRetry?.();
    this.#cancelRetry = this.#room.scope.after(backoff(this.#failures++, 1000, MAX_RETRY_MS), () =>
      this.#payOwed(),
    );
  }

  #update(change: Partial<Progress>): void {
    this.#progress = { ...this.#progress, ...change };
    this.#cell.changed();
  }
}
