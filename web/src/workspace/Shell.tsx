import "./shell.css";
import { useEffect, useState } from "react";
import { Redirect, useLocation, useRoute } from "wouter";
import { usePageKeys } from "../lib/browser";
import { LOBBY } from "../lib/names";
import { DIRECTS, serverPath } from "../lib/routes";
import { ChannelList } from "../navigation/ChannelList";
import { DirectList } from "../navigation/DirectList";
import { QuickSwitcher } from "../navigation/QuickSwitcher";
import { ServerRail } from "../navigation/ServerRail";
import { UserPanel } from "../navigation/UserPanel";
import { DirectPage } from "./DirectPage";
import { DrawerContext } from "./Pane";
import { ServerPage } from "./ServerPage";
import { useWorkspace } from "./workspace";

export function Shell() {
  const { servers, directs } = useWorkspace();
  const [, params] = useRoute("/chat/:server/:place?");
  const [, navigate] = useLocation();
  const [drawerOpen, setDrawerOpen] = useState(false);
  const [switching, setSwitching] = useState(false);
  const server = servers.find(({ id }) => id === params?.server);
  const inDirects = params?.server === DIRECTS;

  usePageKeys((event) => {
    const step = event.altKey && { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (step) {
      const paths = (server?.channels ?? directs).map(({ path }) => path);
      const next = paths.at((paths.indexOf(location.pathname) + step) % paths.length);
      if (next) navigate(next);
    } else if (event.key === "k" && (event.ctrlKey || event.metaKey)) setSwitching(true);
    else if (event.key === "Escape" && drawerOpen) setDrawerOpen(false);
    else return;
    event.preventDefault();
  });

  useEffect(() => {
    if (drawerOpen) document.querySelector<HTMLElement>(".navigation [aria-current]")?.focus();
  }, [drawerOpen]);

  if (!params) return <Redirect to={serverPath(LOBBY)} replace />;
  const closeDrawer = () => setDrawerOpen(false);
  return (
    <div className="shell" data-drawer-open={drawerOpen}>
      <div className="navigation">
        <ServerRail current={params.server} onNavigate={closeDrawer} />
        <nav className="sidebar" aria-label={inDirects ? "Conversations" : "Channels"}>
          {inDirects ? (
            <DirectList onNavigate={closeDrawer} />
          ) : (
            server && <ChannelList server={server} onNavigate={closeDrawer} />
          )}
        </nav>
        <UserPanel />
      </div>
      <button type="button" className="scrim" aria-label="Close navigation" onClick={closeDrawer} />
      <DrawerContext value={() => setDrawerOpen(true)}>
        {inDirects ? (
          <DirectPage id={params.place} onSearch={() => setSwitching(true)} />
        ) : (
          <ServerPage server={server} channel={params.place} />
        )}
      </DrawerContext>
      {switching && <QuickSwitcher onClose={() => setSwitching(false)} />}
    </div>
  );
}
