import { RoomlogError } from "@roomlog/client";

const graphemes = new Intl.Segmenter();

export const graphemesOf = (text: string) => Array.from(graphemes.segment(text), ({ segment }) => segment);

export const count = (n: number, one: string, many = `${one}s`) =>
  `${n.toLocaleString("en")} ${n === 1 ? one : many}`;

/** The items whose label holds the query, with those that start with it first. */
export function search<T>(items: readonly T[], query: string, labelOf: (item: T) => string): T[] {
  const wanted = query.toLowerCase();
  const first: T[] = [];
  const rest: T[] = [];
  for (const item of items) {
    const at = labelOf(item).toLowerCase().indexOf(wanted);
    if (at >= 0) (at ? rest : first).push(item);
  }
  return [...first, ...rest];
}

/** An error's message as a sentence. */
export function explain(error: unknown): string {
  // The browser's own words for a lost network help nobody.
  if (error instanceof RoomlogError && error.code === "unavailable" && error.cause)
    return "The server can't be reached.";
  const message = error instanceof Error ? error.message : String(error);
  return `${message.charAt(0).toUpperCase()}${message.slice(1).replace(/\.$/, "")}.`;
}
