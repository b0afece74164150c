import { parse } from "sugar-high/core";
import { lang, languages } from "sugar-high/lang";

function highlight(code: string, language: string) {
  const name = lang(language);
  if (!name) return code;
  const { lines } = parse(code, languages.find(({ id }) => id === name)?.config);
  let position = 0;
  return lines.map(({ index, tokens }) => [
    index ? "\n" : "",
    tokens.map(({ type, value }) => (
      <span key={position++} data-token={type}>
        {value}
      </span>
    )),
  ]);
}

export function CodeBlock({ code, language = "" }: { code: string; language?: string }) {
  return (
    <pre dir="ltr">
      <code>{highlight(code, language)}</code>
    </pre>
  );
}
