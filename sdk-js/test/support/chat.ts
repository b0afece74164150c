import { createElement as h, StrictMode, useState } from "react";
import {
  RoomlogProvider,
  useConnection,
  useInbox,
  useOutbox,
  usePresence,
  useRoomEvents,
  useTimeline,
  useTypists,
} from "../../src/react.js";

function Channel({ name }) {
  const [events, setEvents] = useState([]);
  useRoomEvents(name, { after: 0 }, (event) => setEvents((before) => [...before, event.offset]));
  const { status, messages, pending } = useTimeline(name);
  const view = {
    connection: useConnection().status,
    status,
    messages: messages.map(({ data }) => data),
    pending: pending.map(({ write }) => write.data),
    events,
    present: usePresence(name).users,
    typists: useTypists(name),
    unread: useInbox().rooms.map(({ unread }) => unread),
    outbox: useOutbox().length,
  };
  return h("pre", null, JSON.stringify(view));
}

/** Uses every hook under StrictMode, and shows what they give as JSON. */
export function Chat({ client, name }) {
  return h(StrictMode, null, h(RoomlogProvider, { client }, name && h(Channel, { name, key: name })));
}
