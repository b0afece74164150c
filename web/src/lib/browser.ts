import { type KeyboardEvent, useEffect, useEffectEvent, useSyncExternalStore } from "react";

/** Safari ends a composition just before its last key goes down, and marks that key only by its code. */
export const isComposing = (event: KeyboardEvent) => event.nativeEvent.isComposing || event.keyCode === 229;

/** Whether a bare key was pressed in the element that listens, and not in a text field or a pop-up of its own. */
export function isCommandKey({ currentTarget, target, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
  const inside = currentTarget.contains(target as Node) && !(target instanceof HTMLTextAreaElement);
  return inside && !ctrlKey && !metaKey && !altKey;
}

/** Whether a character was typed with no text field to take it. */
export function isStrayTyping({ key, target, ctrlKey, metaKey }: globalThis.KeyboardEvent): boolean {
  return /^\S$/u.test(key) && !ctrlKey && !metaKey && !(target as Element).matches("input, textarea");
}

/** Whether focusing a field unasked would cover half the screen with a keyboard. */
export const hasTouchKeyboard = () => matchMedia("(pointer: coarse)").matches;

function onVisibilityChange(listener: () => void) {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}

export const usePageVisible = () => useSyncExternalStore(onVisibilityChange, () => !document.hidden);

/** Hears the keys that nothing else took, while no dialog is open. */
export function usePageKeys(listener: (event: globalThis.KeyboardEvent) => void): void {
  const onKeyDown = useEffectEvent((event: globalThis.KeyboardEvent) => {
    if (event.defaultPrevented || event.isComposing) return;
    if (!document.querySelector("dialog[open], [role=dialog]")) listener(event);
  });
  useEffect(() => {
    document.addEventListener("keydown", onKeyDown);
    return () => document.removeEventListener("keydown", onKeyDown);
  }, []);
}
