import { explain } from "../lib/text";
import { Skeleton } from "./Skeleton";
import type { History } from "./useHistory";

export const EDGE_PX = 200;

/** An end of the list with more beyond it. Scrolling usually reads on, so its button shows only when that didn't. */
export function Edge({ side, timeline }: { side: "older" | "newer"; timeline: History["timeline"] }) {
  const place = side === "older" ? "rows-start" : "rows-end";
  if (timeline.loading) return <Skeleton className={place} groups={3} />;
  return (
    <div className={`edge ${place}`} style={{ height: EDGE_PX }}>
      {timeline.error && <p role="alert">{explain(timeline.error)}</p>}
      <button
        type="button"
        className="button"
        onClick={side === "older" ? timeline.loadOlder : timeline.loadNewer}
      >
        Load {side} messages
      </button>
    </div>
  );
}
