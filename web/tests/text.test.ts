import { expect, test } from "vitest";
import { GENERAL, siteForEachTest } from "./site";

const site = siteForEachTest("--demo");

test("hostile names and messages stay text", async () => {
  const name = "<img src=x onerror=alert(1)>";
  const ada = await site.signIn("ada", await site.device({ viewport: { width: 1280, height: 1200 } }));
  const mallory = await site.signIn(name);
  const hostile = [
    "<script>alert(1)</script>",
    '<a href="javascript:alert(1)">a</a> <b>b</b>',
    "[link](javascript:alert(1))",
    "[link](JaVaScRiPt:alert(1)) [link](data:text/html,x) [link](//example.invalid)",
    "![image](x)",
    "&lt;i&gt; <!-- hidden -->",
    "[hidden]: somewhere",
  ];
  await site.publish(name, hostile);
  await ada.has(hostile);
  await ada.list.getByText(name).first().waitFor();
  expect(await ada.list.locator(".markdown :is(a, b, i, img, script)").count()).toBe(0);

  await site.publish(name, [
    Array.from({ length: 60 }, (_, line) => `${">".repeat(60 - line)} a`).join("\n"),
    "```constructor\na\n```",
    ">".repeat(4000),
    "*a ".repeat(1300),
    "[".repeat(4000),
    "- ".repeat(2000),
    "w".repeat(60_000),
  ]);
  const odd = [null, 7, { text: { toString: 1 } }].map((data) => ({ data }));
  await site.call("POST", `/v1/rooms/${GENERAL}/messages`, odd);
  await ada.sees('{"text":{"toString":1}}');
  expect(await ada.list.evaluate((list) => list.scrollWidth - list.clientWidth)).toBe(0);

  await mallory.createServer("<svg onload=alert(1)>");
  await ada.button("Explore servers").click();
  await ada.dialog.getByText("<svg onload=alert(1)>").waitFor();
});

test("Markdown, right-to-left text and input methods", async () => {
  const ada = await site.signIn("ada");
  await ada.say(
    "**bold** ~~gone~~ https://example.invalid/a_b ![cat](https://example.invalid/cat.png)\n```go\nfunc main() {\n\treturn // <b>\n}\n```",
  );
  const message = ada.list.locator("article[data-offset]", { hasText: "bold" });
  await message.waitFor();
  expect(await message.locator("strong, del, pre").allTextContents()).toEqual([
    "bold",
    "gone",
    "func main() {\n\treturn // <b>\n}",
  ]);
  expect(await message.locator("[data-token=keyword]").allTextContents()).toEqual(["func", "return"]);
  const links = await message
    .locator("a")
    .evaluateAll((all: HTMLAnchorElement[]) => all.map((a) => [a.href, a.rel]));
  expect(links).toEqual([
    ["https://example.invalid/a_b", "noopener noreferrer nofollow"],
    ["https://example.invalid/cat.png", "noopener noreferrer nofollow"],
  ]);

  await ada.say("שלום עולם!");
  const hebrew = ada.message("שלום עולם!").locator(".markdown p");
  expect(await hebrew.evaluate((text) => getComputedStyle(text).direction)).toBe("rtl");

  const input = await ada.page.context().newCDPSession(ada.page);
  await input.send("Input.imeSetComposition", { text: "にほん", selectionStart: 3, selectionEnd: 3 });
  await input.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
  await input.send("Input.insertText", { text: "日本" });
  // Safari's order: the key comes after the composition has ended.
  await input.send("Input.dispatchKeyEvent", {
    type: "rawKeyDown",
    key: "Enter",
    windowsVirtualKeyCode: 229,
  });
  await ada.composer.pressSequentially(" :tada");
  await ada.page.getByRole("option", { name: ":tada:" }).waitFor();
  await ada.composer.press("Enter");
  await ada.composer.press("Enter");
  await ada.composer.pressSequentially(":wave");
  await ada.page.getByRole("option", { name: ":wave:" }).waitFor();
  await ada.composer.pressSequentially(":\n```js\nopen\n```\n");
  await expect
    .poll(async () => (await site.stored()).slice(1))
    .toEqual(["שלום עולם!", "日本 🎉", "👋", "```js\nopen\n```"]);
});
