import { test } from "vitest";
import { siteForEachTest } from "./site";

const site = siteForEachTest();

test("without --demo, signing in says how to turn it on", async () => {
  site.expectNetworkErrors = true;
  const visitor = await site.visit();
  await visitor.signIn("ada");
  await visitor.sees("This server has no sign-in: start it with roomlog serve --demo.");
});
