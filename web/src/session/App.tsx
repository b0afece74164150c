import { Roomlog } from "@roomlog/client";
import { RoomlogProvider } from "@roomlog/client/react";
import { indexedDBStorage } from "@roomlog/client/storage";
import { useState } from "react";
import { inTab } from "../lib/stored";
import { Toasts } from "../ui/Toasts";
import { Shell } from "../workspace/Shell";
import { WorkspaceProvider } from "../workspace/WorkspaceProvider";
import { Backend } from "./backend";
import { SignIn } from "./SignIn";
import { type Session, SessionContext } from "./session";

const signedIn = inTab("user");

export function App() {
  const [session, setSession] = useState(() => (signedIn.get() ? open(signedIn.get()) : undefined));

  function open(me: string): Session {
    const backend = new Backend(me);
    const client = new Roomlog({
      url: "/",
      user: me,
      token: backend.freshToken,
      storage: indexedDBStorage(),
      maxBackoffMs: 5000,
    });
    const signOut = () => {
      signedIn.set("");
      setSession(undefined);
      void client.close();
    };
    return { me, client, backend, signOut };
  }

  function signIn(user: string) {
    signedIn.set(user);
    setSession(open(user));
  }

  if (!session) return <SignIn onSignedIn={signIn} />;
  return (
    <SessionContext value={session}>
      <RoomlogProvider client={session.client}>
        <WorkspaceProvider>
          <Shell />
        </WorkspaceProvider>
        <Toasts />
      </RoomlogProvider>
    </SessionContext>
  );
}
