import { useState } from "react";
import { inTab } from "../lib/stored";
import { useSession } from "../session/session";

/** Unsent text, which outlasts a change of channel and a reload. */
export function useDraft(place: string, initial = ""): [string, (text: string) => void] {
  const stored = inTab(`draft:${JSON.stringify([useSession().me, place])}`);
  const [text, setText] = useState(() => stored.get() || initial);
  return [
    text,
    (next) => {
      stored.set(next);
      setText(next);
    },
  ];
}
