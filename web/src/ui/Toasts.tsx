import { useSyncExternalStore } from "react";
import { explain } from "../lib/text";

const SHOWN_MS = 5000;

let current = "";
let timer: ReturnType<typeof setTimeout> | undefined;
const listeners = new Set<() => void>();

/** Shows a short message in place of the last one. */
export function toast(message: string): void {
  current = message;
  clearTimeout(timer);
  if (message) timer = setTimeout(toast, SHOWN_MS, "");
  for (const listener of listeners) listener();
}

export function toastError(error: unknown): void {
  // Signing out rejects what is pending, which stays stored for the next sign-in.
  if ((error as { code?: string }).code !== "closed") toast(explain(error));
}

export async function copyLink(path: string): Promise<void> {
  const url = new URL(path, location.href).href;
  try {
    await navigator.clipboard.writeText(url);
    toast("Link copied.");
  } catch {
    // A page without HTTPS has no clipboard.
    prompt("Copy this link:", url);
  }
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function Toasts() {
  const message = useSyncExternalStore(subscribe, () => current);
  return (
    <div className="toasts" role="status">
      {message && <p key={message}>{message}</p>}
    </div>
  );
}
