import { useConnection, useInbox, usePresence } from "@roomlog/client/react";
import { type ReactNode, useMemo, useState } from "react";
import { LOBBY, rosterRoom } from "../lib/names";
import { explain } from "../lib/text";
import { useSession } from "../session/session";
import logo from "../ui/logo.svg";
import { Notice } from "../ui/Notice";
import { useDirectory } from "./useDirectory";
import { arrange, WorkspaceContext } from "./workspace";

/** Shows its children once the user's servers and conversations are known. */
export function WorkspaceProvider({ children }: { children: ReactNode }) {
  const { me, signOut } = useSession();
  const connection = useConnection();
  const directory = useDirectory();
  const inbox = useInbox();
  const { users } = usePresence(rosterRoom(LOBBY));
  const [reading, setReading] = useState<string>();
  const connected = connection.status === "connected";
  const online = useMemo(
    () => new Set(users.filter((user) => connected || user !== me)),
    [users, connected, me],
  );
  const workspace = useMemo(
    () => ({ ...arrange(directory.servers, inbox.rooms, me, reading), online, setReading }),
    [directory.servers, inbox.rooms, me, reading, online],
  );

  const failure = (connection.status === "closed" && connection.error) || directory.error;
  const error = failure || (inbox.status === "error" && inbox.error);
  if (!error && directory.ready && inbox.status === "ready") {
    return <WorkspaceContext value={workspace}>{children}</WorkspaceContext>;
  }

  const art = <img src={logo} alt="" className={error ? undefined : "pulse"} />;
  const stuck = connection.status === "reconnecting";
  const waiting = stuck ? "The server can't be reached. Still trying…" : "Connecting…";
  return (
    <main className="splash">
      <Notice
        art={art}
        title={error ? "Your session has ended" : "Roomlog"}
        text={error ? explain(error) : waiting}
      >
        {(error || stuck) && (
          <button type="button" className="button" onClick={signOut}>
            Back to sign-in
          </button>
        )}
      </Notice>
    </main>
  );
}
