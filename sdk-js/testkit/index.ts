// What the tests of the SDK, the app and the examples share. It is not part of the package.
export { launchBrowser } from "./browser.js";
export { TestProxy } from "./proxy.js";
export { seededRandom } from "./random.js";
export { type Claims, serverBinary, TestServer } from "./server.js";
