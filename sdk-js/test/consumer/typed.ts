// Type-checked against the packed package, and never run.
import { type ErrorCode, Roomlog, RoomlogError } from "@roomlog/client";
import { useTimeline } from "@roomlog/client/react";
import { indexedDBStorage } from "@roomlog/client/storage";
import { Timeline } from "@roomlog/client/timeline";

type Chat = { text: string };

const client = new Roomlog({ url: "/", token: async () => "token", storage: indexedDBStorage() });
const room = client.room<Chat>("general");
export const stop: () => void = room.subscribe(
  { after: 0 },
  (event) => event.type === "message" && event.data?.text,
);
export const offset: number = (await room.send({ text: "hi" })).offset;
export const text: string | undefined = new Timeline(room).get().messages[0]?.data?.text;
export const code: ErrorCode = new RoomlogError("closed", "").code;
export const usePendingText = (): string | undefined =>
  useTimeline<Chat>("general").pending[0]?.write.data.text;

// @ts-expect-error: the room's data has a type
room.send({ txt: "hi" });
// @ts-expect-error: so do roles
room.setMember("ada", "king");
// @ts-expect-error: what the SDK's entries need of each other is not public
client.outbox.onStored(() => {});
