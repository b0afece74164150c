import { useClient, useConnection } from "@roomlog/client/react";
import type { PendingMessage } from "@roomlog/client/timeline";
import { CircleAlert, Clock } from "lucide-react";
import { explain } from "../lib/text";

/** Says why a message isn't stored yet. One that is simply on its way is only dimmed. */
export function Delivery({ pending }: { pending: PendingMessage }) {
  const { outbox } = useClient();
  const connected = useConnection().status === "connected";

  if (pending.status === "failed") {
    // A second refusal shows here again.
    const retry = () => outbox.retry(pending).catch(() => {});
    return (
      <p className="delivery" role="alert">
        <CircleAlert size={13} />
        Not sent. {pending.error?.code === "forbidden" ? "You can't post here." : explain(pending.error)}
        <button type="button" className="link-button" onClick={retry}>
          Retry
        </button>
        <button type="button" className="link-button" onClick={() => outbox.discard(pending)}>
          Discard
        </button>
      </p>
    );
  }
  if (connected && !pending.error) return <span className="visually-hidden">Sending</span>;
  return (
    <p className="delivery">
      <Clock size={13} />
      Queued. {connected && pending.error && explain(pending.error)}
    </p>
  );
}
