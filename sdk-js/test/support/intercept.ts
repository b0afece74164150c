import WebSocket from "ws";

/**
 * Client options that show `refuse` each command on either transport. When it returns an error, the command is
 * answered with that, as by a server in trouble, and only the rest of its batch goes on to the real server.
 */
export function intercept(refuse) {
  const split = (json) => {
    const commands = JSON.parse(json);
    const errors = commands.map((command) => {
      const error = refuse(command);
      return error?.code ? { type: "error", ref: command.ref, error } : undefined;
    });
    return { errors, rest: commands.filter((_, index) => !errors[index]) };
  };
  return {
    WebSocket: class extends WebSocket {
      send(json) {
        const { errors, rest } = split(json);
        if (rest.length) super.send(JSON.stringify(rest));
        setImmediate(() => this.emit("message", JSON.stringify(errors.filter(Boolean)), false));
      }
    },
    fetch: async (url, init) => {
      if (!url.endsWith("/v1/commands")) return fetch(url, init);
      const { errors, rest } = split(init.body);
      const answers = rest.length
        ? await (await fetch(url, { ...init, body: JSON.stringify(rest) })).json()
        : [];
      return Response.json(errors.map((error) => error ?? answers.shift()));
    },
  };
}
