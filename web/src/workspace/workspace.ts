import type { InboxEntry, Role } from "@roomlog/client";
import { createContext, use } from "react";
import { peerIn, rosterRoom } from "../lib/names";
import { directPath } from "../lib/routes";
import { count } from "../lib/text";
import type { ListedChannel, ListedServer } from "./useDirectory";

export interface Counts {
  unread: number;
  /** What earns a red badge: mentions, and every direct message. */
  urgent: number;
}

export interface Channel extends ListedChannel, Counts {
  entry: InboxEntry;
}

export interface Server extends Omit<ListedServer, "channels">, Counts {
  /** Undefined in a server that the user hasn't joined. */
  role?: Role;
  channels: readonly Channel[];
}

export interface Direct extends Counts {
  peer: string;
  room: string;
  path: string;
  entry: InboxEntry;
}

export interface Workspace {
  servers: readonly Server[];
  directs: readonly Direct[];
  online: ReadonlySet<string>;
  /** Names the room whose newest message is in view, so that its badge doesn't blink with each one. */
  setReading(room: string | undefined): void;
}

export const WorkspaceContext = createContext<Workspace | undefined>(undefined);
export const useWorkspace = () => use(WorkspaceContext) as Workspace;

export const canModerate = (role: Role | undefined) => role === "owner" || role === "moderator";

const power = (role: Role | undefined) => (role === "owner" ? 2 : role === "moderator" ? 1 : 0);
export const outranks = (role: Role | undefined, other: Role | undefined) => power(role) > power(other);

export function total(all: readonly Counts[]): Counts {
  const sum = (key: keyof Counts) => all.reduce((n, counts) => n + counts[key], 0);
  return { unread: sum("unread"), urgent: sum("urgent") };
}

/** A name with its counts, for those who can't see badges. */
export function withCounts(name: string, unread: number, mentions = 0): string {
  return [name, unread && `${unread} unread`, mentions && count(mentions, "mention")]
    .filter(Boolean)
    .join(", ");
}

/** Joins the public directory to the user's own inbox. */
export function arrange(
  listed: readonly ListedServer[],
  inbox: readonly InboxEntry[],
  me: string,
  reading: string | undefined,
): Pick<Workspace, "servers" | "directs"> {
  const entries = new Map(inbox.filter(({ role }) => role !== "banned").map((entry) => [entry.room, entry]));
  const countsOf = ({ room, unread }: InboxEntry, urgent: number) =>
    room === reading ? { unread: 0, urgent: 0 } : { unread, urgent };

  const servers = listed.map((server) => {
    const role = entries.get(rosterRoom(server.id))?.role;
    const channels = server.channels.flatMap((channel) => {
      const entry = entries.get(channel.room);
      return role && entry ? { ...channel, entry, ...countsOf(entry, entry.mentions) } : [];
    });
    return { ...server, role, channels, ...total(channels) };
  });
  const directs = [...entries].flatMap(([room, entry]) => {
    const peer = peerIn(room, me);
    return peer ? { peer, room, entry, path: directPath(room), ...countsOf(entry, entry.unread) } : [];
  });
  return { servers, directs };
}
