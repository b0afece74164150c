import { Connection } from "./connection/connection.js";
import { onForeground } from "./connection/foreground.js";
import { Http } from "./connection/http.js";
import { Tokens } from "./connection/tokens.js";
import { Journal } from "./journal.js";
import { type RoomlogOptions, withDefaults } from "./options.js";
import { Sender } from "./outbox/sender.js";
import { type Cancel, Scope } from "./scope.js";
import { Feed } from "./subscriptions/feed.js";
import { Inbox } from "./subscriptions/inbox.js";
import { Topics } from "./subscriptions/topics.js";

/** A client's parts, wired together. `Roomlog` and `Room` are its public faces. */
export class Core {
  readonly scope: Scope;
  readonly tokens: Tokens;
  readonly http: Http;
  readonly connection: Connection;
  readonly journal: Journal;
  readonly sender: Sender;
  readonly inbox: Inbox;
  /** Where the user last said that they were typing, and when. */
  typed: { room: string; thread?: number; at: number } | undefined;
  readonly #topics: Topics;

  constructor(options: RoomlogOptions) {
    const config = withDefaults(options);
    const scope = new Scope(options.onError ?? ((error) => console.error(error)));
    this.scope = scope;
    this.tokens = new Tokens(config, scope);
    this.http = new Http(config, scope, this.tokens);
    this.journal = new Journal(config, scope, () => this.tokens.identify());
    const connection = new Connection(config, scope, this.tokens, this.http);
    const topics = new Topics(config, scope, connection);
    this.connection = connection;
    this.#topics = topics;
    this.inbox = new Inbox(config, scope, this.http, topics);
    // A send right after a subscription must not slip in under the head that the subscription starts from.
    const mustWait = (room: string) => !!(topics.get(room) as Feed | undefined)?.positioning;
    this.sender = new Sender(config, scope, connection, this.journal, mustWait);

    let stopWaking: Cancel | undefined;
    scope.onClose(() => stopWaking?.());
    connection.session = {
      started: () => {
        stopWaking ??= onForeground(() => connection.wake());
      },
      subscriptions: () => topics.all(),
      frame: (frame) => topics.frame(frame),
      lost: () => topics.lost(),
      ready: (resumed) => {
        topics.flush();
        if (resumed) this.sender.reconnected();
      },
    };
  }

  feed(room: string): Feed {
    return (
      (this.#topics.get(room) as Feed | undefined) ??
      new Feed(room, {
        scope: this.scope,
        epoch: () => this.connection.state.get().epoch,
        changed: (feed) => this.#topics.update(room, feed),
        settled: this.sender.pump,
      })
    );
  }
}
