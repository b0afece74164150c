import type { Room } from "@roomlog/client";
import { createContext, use } from "react";

/** What a moderator can do besides deleting. It reaches authors whom the member list no longer shows. */
export interface Moderation {
  canBan(user: string): boolean;
  ban(user: string): void;
}

/** What the parts of one conversation share. */
export interface Chat {
  room: Room;
  path: string;
  /** Who can be mentioned. */
  people: readonly string[];
  moderation?: Moderation;
  openThread(offset: number): void;
}

export const ChatContext = createContext<Chat | undefined>(undefined);
export const useChat = () => use(ChatContext) as Chat;

/** This app sends `{ text }`. Other clients can send any JSON, which is shown as it is. */
export function textOf(data: unknown): string {
  if (typeof data === "string") return data;
  const text = (data as { text?: unknown } | null | undefined)?.text;
  return typeof text === "string" ? text : `\`\`\`json\n${JSON.stringify(data)}\n\`\`\``;
}
