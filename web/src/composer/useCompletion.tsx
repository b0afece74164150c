import { searchEmoji, useEmoji } from "../emoji/emoji";
import { nameOf } from "../lib/names";
import { search } from "../lib/text";
import { Avatar } from "../ui/Avatar";
import type { Option } from "../ui/Options";

const MAX_OPTIONS = 7;

/** Completes the @name or :emoji that `typed` ends with. `replace` gets the place where that starts. */
export function useCompletion(
  typed: string,
  people: readonly string[],
  replace: (from: number, text: string) => void,
): Option[] {
  const person = /(?:^|\s)@([^\s@]*)$/.exec(typed)?.[1];
  const code = /(?:^|\s):([\w+-]{2,})$/.exec(typed)?.[1];
  const { emoji = [] } = useEmoji(code !== undefined);
  const complete = (text: string) => () =>
    replace(typed.length - (person ?? code ?? "").length - 1, `${text} `);

  if (person !== undefined) {
    return search(people, person, nameOf)
      .slice(0, MAX_OPTIONS)
      .map((user) => ({
        key: user,
        choose: complete(`@${nameOf(user)}`),
        content: (
          <>
            <Avatar user={user} size="small" />
            <bdi>{nameOf(user)}</bdi>
          </>
        ),
      }));
  }
  if (code === undefined) return [];
  return searchEmoji(emoji, code)
    .slice(0, MAX_OPTIONS)
    .map(({ character, code }) => ({
      key: code,
      choose: complete(character),
      content: `${character} :${code}:`,
    }));
}
