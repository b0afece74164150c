/** A string in the browser's storage, which may be full or blocked. The app then goes on without it. */
function entry(storage: () => Storage, key: string) {
  return {
    get(): string {
      try {
        return storage().getItem(`roomlog:${key}`) ?? "";
      } catch {
        return "";
      }
    },
    set(value: string): void {
      try {
        if (value) storage().setItem(`roomlog:${key}`, value);
        else storage().removeItem(`roomlog:${key}`);
      } catch {}
    },
  };
}

/** Kept for this tab alone, which is what lets two tabs be two users. */
export const inTab = (key: string) => entry(() => sessionStorage, key);
export const inBrowser = (key: string) => entry(() => localStorage, key);
