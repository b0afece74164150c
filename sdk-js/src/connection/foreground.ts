import type { Cancel } from "../scope.js";

/** Calls `wake` when a browser's network changes or its page returns to view. Elsewhere it does nothing. */
export function onForeground(wake: () => void): Cancel {
  const page = globalThis.document;
  if (!page?.addEventListener) return () => {};
  const abort = new AbortController();
  const options = { signal: abort.signal };
  page.addEventListener("visibilitychange", () => page.hidden || wake(), options);
  globalThis.addEventListener("online", wake, options);
  globalThis.addEventListener("offline", wake, options);
  return () => abort.abort();
}
