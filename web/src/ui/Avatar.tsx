import type { CSSProperties } from "react";
import { isPerson, LOBBY, nameOf } from "../lib/names";
import { graphemesOf } from "../lib/text";
import logo from "./logo.svg";

/** Sets `--hue` to a colour that stays the same for a name. */
export function hueOf(name: string): CSSProperties {
  let hash = 0;
  for (const character of name) hash = Math.imul(hash ^ (character.codePointAt(0) ?? 0), 0x9e3779b1) >>> 0;
  return { "--hue": (hash >>> 8) % 360 } as CSSProperties;
}

export function initialsOf(name: string, most: number): string {
  const words = name.split(" ", most);
  return words.map((word) => graphemesOf(word)[0]?.toUpperCase()).join("");
}

interface Props {
  user: string;
  size?: "small" | "medium" | "large";
  /** Shows a dot if it is given. */
  online?: boolean;
}

export function Avatar({ user, size, online }: Props) {
  return (
    <span className="avatar" data-size={size} data-online={online} style={hueOf(user)} aria-hidden>
      {isPerson(user) || user !== LOBBY ? initialsOf(nameOf(user), 1) : <img src={logo} alt="" />}
    </span>
  );
}
