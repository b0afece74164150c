import { useState } from "react";
import { inBrowser } from "./stored";

const stored = inBrowser("theme");

/** Without a stored choice, the style sheet follows the system. */
export function applyStoredTheme(): void {
  document.documentElement.dataset.theme = stored.get();
}

function currentTheme(): string {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  return document.documentElement.dataset.theme || system;
}

export function useTheme() {
  const [theme, setTheme] = useState(currentTheme);
  const toggle = () => {
    const next = currentTheme() === "dark" ? "light" : "dark";
    stored.set(next);
    document.documentElement.dataset.theme = next;
    setTheme(next);
  };
  return { theme, toggle };
}
