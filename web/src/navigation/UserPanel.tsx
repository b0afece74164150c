import { useConnection } from "@roomlog/client/react";
import { Keyboard, LogOut, Moon, Sun } from "lucide-react";
import { useState } from "react";
import { ConnectionSwitch } from "../connection/ConnectionSwitch";
import { usePageKeys } from "../lib/browser";
import { nameOf } from "../lib/names";
import { useTheme } from "../lib/theme";
import { useSession } from "../session/session";
import { Avatar } from "../ui/Avatar";
import { IconButton } from "../ui/IconButton";
import { Shortcuts } from "./Shortcuts";

export function UserPanel() {
  const { me, signOut } = useSession();
  const { status } = useConnection();
  const { theme, toggle } = useTheme();
  const [helping, setHelping] = useState(false);
  usePageKeys((event) => {
    if (event.key === "/" && (event.ctrlKey || event.metaKey)) setHelping(true);
  });

  return (
    <section className="user-panel" aria-label="You">
      <ConnectionSwitch />
      <div className="user-row">
        <Avatar user={me} size="medium" online={status === "connected"} />
        <bdi>{nameOf(me)}</bdi>
        <IconButton label="Keyboard shortcuts" icon={Keyboard} onClick={() => setHelping(true)} />
        <IconButton
          label={theme === "dark" ? "Use the light theme" : "Use the dark theme"}
          icon={theme === "dark" ? Sun : Moon}
          onClick={toggle}
        />
        <IconButton label="Sign out" icon={LogOut} onClick={signOut} />
      </div>
      {helping && <Shortcuts onClose={() => setHelping(false)} />}
    </section>
  );
}
