import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { type AddressInfo, connect } from "node:net";
import type { Duplex, Readable, Writable } from "node:stream";

/** One request or WebSocket that is passing through. */
interface Exchange {
  /** Whether bytes still reach the server, and the client. */
  up: boolean;
  down: boolean;
  cut(): void;
}

/** A reverse proxy on loopback that misbehaves on demand. Set its fields, or call its methods. */
export class TestProxy {
  url = "";
  /** `refuse` answers an upgrade with 403. `ignore` never answers it. */
  blockWebSocket: false | "refuse" | "ignore" = false;
  /** Holds back event streams, as a proxy does that waits for the end of a response. */
  bufferStreams = false;
  /** Answers 502: `before` the server sees the request, or `after` it has acted on it. */
  badGateway: false | "before" | "after" = false;
  /** Runs once the server has answered a request, and delays the answer until it resolves. */
  beforeAnswer: ((path: string) => unknown) | undefined;
  /** Served by the proxy itself, by path, so that a page shares the server's origin. */
  readonly files = new Map<string, { type: string; body: string }>();
  /** Each request that came for the server, as "METHOD /path". */
  readonly requests: string[] = [];
  readonly #target: { url: string };
  readonly #exchanges = new Set<Exchange>();
  // Closing an idle connection would race a busy client that is just using it again.
  readonly #server = createServer({ keepAliveTimeout: 0 }, (incoming, response) =>
    this.#forward(incoming, response),
  ).on("upgrade", (incoming, socket) => this.#tunnel(incoming, socket));

  /** `target.url` is read at each request, so the server may restart on another port. */
  constructor(target: { url: string }) {
    this.#target = target;
  }

  /** How many requests, streams and WebSockets are open. */
  get open(): number {
    return this.#exchanges.size;
  }

  async start(): Promise<this> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    return this;
  }

  /** Resets all that is open. */
  cut(): void {
    for (const exchange of this.#exchanges) exchange.cut();
  }

  /** Makes all that is open go silent for good, as a change of network does. New connections work. */
  stall(): void {
    for (const exchange of this.#exchanges) exchange.up = exchange.down = false;
  }

  /** Lets all that is open reach the server, and loses what comes back. */
  loseAnswers(): void {
    for (const exchange of this.#exchanges) exchange.down = false;
  }

  async close(): Promise<void> {
    this.#server.close();
    this.cut();
    this.#server.closeAllConnections();
    await once(this.#server, "close");
  }

  #track(client: Writable, server?: Writable): Exchange {
    const exchange = {
      up: true,
      down: true,
      cut: () => {
        this.#exchanges.delete(exchange);
        client.destroy();
        server?.destroy();
      },
    };
    this.#exchanges.add(exchange);
    client.on("error", exchange.cut).on("close", exchange.cut);
    return exchange;
  }

  #forward(incoming: IncomingMessage, response: ServerResponse): void {
    const { method, url: path = "/", headers } = incoming;
    const file = this.files.get(path);
    if (file) {
      response.writeHead(200, { "Content-Type": file.type }).end(file.body);
      return;
    }
    this.requests.push(`${method} ${path}`);
    const fail = () => {
      if (response.headersSent) response.destroy();
      else response.writeHead(502, { "Content-Type": "text/html" }).end("<h1>502 Bad Gateway</h1>");
    };
    if (this.badGateway === "before" || !this.#target.url) {
      fail();
      return;
    }

    const outgoing = request(this.#target.url, { method, path, headers, agent: false });
    const exchange = this.#track(response, outgoing);
    relay(incoming, outgoing, () => exchange.up);
    outgoing.on("error", () => exchange.down && fail());
    outgoing.on("response", async (answer) => {
      answer.on("error", () => exchange.down && fail());
      await this.beforeAnswer?.(path);
      if (this.bufferStreams && answer.headers["content-type"]?.startsWith("text/event-stream")) {
        exchange.down = false;
      }
      if (!exchange.down || response.headersSent) return;
      if (this.badGateway) return fail();
      const { connection: _, ...passed } = answer.headers;
      response.writeHead(answer.statusCode ?? 502, passed).flushHeaders();
      relay(answer, response, () => exchange.down);
    });
  }

  #tunnel(incoming: IncomingMessage, client: Duplex): void {
    this.requests.push(`${incoming.method} ${incoming.url}`);
    const down = this.badGateway || !this.#target.url;
    if (down || this.blockWebSocket) {
      client.on("end", this.#track(client).cut).resume();
      const status = down ? "502 Bad Gateway" : "403 Forbidden";
      if (this.blockWebSocket !== "ignore") client.end(`HTTP/1.1 ${status}\r\nContent-Length: 0\r\n\r\n`);
      return;
    }
    const { hostname, port } = new URL(this.#target.url);
    const server = connect({ host: hostname, port: Number(port), noDelay: true });
    const exchange = this.#track(client, server);
    server.on("error", () => exchange.down && exchange.cut());
    client.on("end", () => exchange.down || exchange.cut());
    const headers = Object.entries(incoming.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    server.write(`GET ${incoming.url} HTTP/1.1\r\n${headers.join("")}\r\n`);
    relay(client, server, () => exchange.up);
    relay(server, client, () => exchange.down);
  }
}

function relay(from: Readable, to: Writable, passes: () => boolean): void {
  from.on("data", (chunk) => passes() && to.write(chunk));
  from.on("end", () => passes() && to.end());
}
