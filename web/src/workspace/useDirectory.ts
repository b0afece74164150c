import type { RoomlogError } from "@roomlog/client";
import { useRoomEvents } from "@roomlog/client/react";
import { useState } from "react";
import { channelRoom, DIRECTORY_ROOM } from "../lib/names";
import { channelPath } from "../lib/routes";

export interface ListedChannel {
  name: string;
  topic: string;
  room: string;
  path: string;
}

export interface ListedServer {
  id: string;
  name: string;
  owner?: string;
  channels: readonly ListedChannel[];
}

interface Listing {
  server: string;
  name?: string;
  owner?: string;
  channel?: string;
  topic?: string;
}

function add(servers: readonly ListedServer[], listing: Listing): readonly ListedServer[] {
  const { server: id, name, owner, channel, topic = "" } = listing;
  if (name)
    return servers.some((known) => known.id === id)
      ? servers
      : [...servers, { id, name, owner, channels: [] }];
  if (!channel) return servers;
  const added = { name: channel, topic, room: channelRoom(id, channel), path: channelPath(id, channel) };
  return servers.map((server) =>
    server.id === id && !server.channels.some(({ room }) => room === added.room)
      ? { ...server, channels: [...server.channels, added] }
      : server,
  );
}

/** Every server and channel. The list is itself a room, so replaying it gives the present and follows it live. */
export function useDirectory() {
  const [servers, setServers] = useState<readonly ListedServer[]>([]);
  const [ready, setReady] = useState(false);
  const [error, setError] = useState<RoomlogError>();
  useRoomEvents<Listing>(
    DIRECTORY_ROOM,
    { after: 0, onLive: () => setReady(true), onError: setError },
    (event) => {
      const listing = event.type === "message" && event.data;
      if (listing) setServers((known) => add(known, listing));
    },
  );
  return { servers, ready, error };
}
