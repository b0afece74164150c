import { Marked, type MarkedToken, type TokenizerExtension } from "marked";
import { nameOf } from "../lib/names";

/** The longest text that the app sends. Other clients can send more, which is shown without Markdown. */
export const MAX_TEXT_LENGTH = 4000;

/** The lexer takes exponential time over some nested quotes, with which one message could freeze every reader. */
const MAX_STEPS = 2000;

export type Token = MarkedToken | { type: "mention"; raw: string; user: string };

const WORD_CHARACTER = /[\p{L}\p{N}_]/u;

/** The user whose @name starts `text`. Names can hold spaces, so the longest one wins. */
function mentionedAt(text: string, users: readonly string[]): string | undefined {
  if (text[0] !== "@") return;
  return users
    .filter((user) => text.startsWith(nameOf(user), 1))
    .sort((a, b) => nameOf(b).length - nameOf(a).length)
    .find((user) => !WORD_CHARACTER.test(text.charAt(nameOf(user).length + 1)));
}

function mentions(users: readonly string[]): TokenizerExtension {
  return {
    name: "mention",
    level: "inline",
    start: (text) => text.indexOf("@"),
    tokenizer(text, before) {
      const user = mentionedAt(text, users);
      const last = before.at(-1);
      const inWord = last?.type === "text" && WORD_CHARACTER.test(last.raw.slice(-1));
      return user && !inWord ? { type: "mention", raw: `@${nameOf(user)}`, user } : undefined;
    },
  };
}

const off = () => undefined;

function parser(users: readonly string[]): Marked {
  let steps = 0;
  const step = (): false => {
    if (++steps > MAX_STEPS) throw new RangeError("the Markdown is too intricate");
    return false; // so that the usual rule runs
  };
  return new Marked({
    breaks: true,
    extensions: [mentions(users)],
    tokenizer: {
      // These are tried first for each block and each span.
      space: step,
      escape: step,
      // HTML stays text. The others would hide or restyle what people type by accident in a chat.
      html: off,
      tag: off,
      def: off,
      lheading: off,
      code: off,
      blockquote: (text) => (/^ *>+ /.test(text) ? false : undefined),
    },
  });
}

/** Reads a message's Markdown, in which `users` can be mentioned. */
export function parse(text: string, users: readonly string[]): Token[] {
  try {
    if (text.length <= MAX_TEXT_LENGTH) return parser(users).lexer(text) as Token[];
  } catch {
    // It ran out of steps, or of stack.
  }
  return [{ type: "text", raw: text, text }];
}

/** Those of `users` that a text mentions outside code. */
export function findMentions(text: string, users: readonly string[]): string[] {
  const found = new Set<string>();
  new Marked().walkTokens(parse(text, users), (token) => {
    if (token.type === "mention") found.add(token.user);
  });
  return [...found];
}
