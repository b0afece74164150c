import type { OutboxEntry, Write } from "@roomlog/client";
import { useOutbox } from "@roomlog/client/react";
import { textOf } from "./chat";
import { Refusal } from "./Delivery";

type Edit = OutboxEntry<Extract<Write, { type: "edit" }>>;

export function refusedEdits(outbox: readonly OutboxEntry[], room: string): Edit[] {
  return outbox.filter(
    (entry): entry is Edit =>
      entry.status === "failed" && entry.write.type === "edit" && entry.write.room === room,
  );
}

/** They stand apart from the list, because their messages may be deleted or out of view. */
export function RefusedEdits({ room }: { room: string }) {
  const edits = refusedEdits(useOutbox(), room);
  if (!edits.length) return null;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <section className="refused-edits" aria-label="Edits that weren't saved" tabIndex={0}>
      {edits.map((edit) => (
        <div key={edit.id}>
          <Refusal entry={edit} title="Edit not saved." />
          <blockquote dir="auto">{textOf(edit.write.data)}</blockquote>
        </div>
      ))}
    </section>
  );
}
