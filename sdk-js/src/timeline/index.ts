export { Timeline } from "./timeline.js";
export type { PendingMessage, TimelineOptions, TimelineState } from "./types.js";
