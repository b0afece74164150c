import { createHash } from "node:crypto";

/** Returns a function that gives repeatable whole numbers from 0 up to, but without, its argument. */
export function seededRandom(seed: number | string): (below: number) => number {
  let count = 0;
  return (below) => createHash("sha256").update(`${seed}/${count++}`).digest().readUInt32BE() % below;
}
