import { useEffect, useState } from "react";
import { useOutbox } from "../../src/react.js";

/** Sets state after each change, as a list does that measures itself. */
export function Queued() {
  const { length } = useOutbox();
  const [shown, show] = useState("");
  useEffect(() => show(`${length} queued`), [length]);
  return shown;
}
