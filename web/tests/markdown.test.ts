import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { Markdown } from "../src/markdown/Markdown";

test.each([
  [">_<", "<p>&gt;_&lt;</p>"],
  ["> a", "<blockquote><p>a</p></blockquote>"],
  [
    "1. a\n2026. b",
    '<ol style="padding-inline-start:5.4ch"><li value="1">a</li><li value="2026">b</li></ol>',
  ],
  ["```\na```", "<pre><code>a</code></pre>"],
  ["````\na```\n````", "<pre><code>a```</code></pre>"],
  ["|a|\n|-|\n|b\\|c|", "<table><tbody><tr><th>a</th></tr><tr><td>b|c</td></tr></tbody></table>"],
  ["|a|\n|-|\n|b|c|", "<p>|a|\n|-|\n|b|c|</p>"],
])("%j is shown as it was meant", (text, html) => {
  const shown = renderToStaticMarkup(createElement(Markdown, { text })).replace(/ dir="\w+"/g, "");
  expect(shown).toBe(`<div class="markdown">${html}</div>`);
});
