import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import type { KeyValueStorage } from "@roomlog/client";

/** The client's storage in one JSON file, which suits a process with a few rooms. */
export function fileStorage(path: string): KeyValueStorage {
  const records = new Map<string, string>(existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : []);

  function save(): void {
    // A crash leaves the old file or the new one, never half of either.
    writeFileSync(`${path}.new`, JSON.stringify([...records]), { flush: true });
    renameSync(`${path}.new`, path);
  }

  return {
    getAllKeys: async () => [...records.keys()],
    getItem: async (key) => records.get(key),
    async setItem(key, value) {
      records.set(key, value);
      save();
    },
    async removeItem(key) {
      records.delete(key);
      save();
    },
  };
}
