import { Menu } from "lucide-react";
import { createContext, type ReactNode, use, useEffect } from "react";
import { isolate } from "../lib/names";
import { Badge } from "../ui/Badge";
import { IconButton } from "../ui/IconButton";
import { total, useWorkspace } from "./workspace";

/** Opens the navigation, which on a phone is a drawer. */
export const DrawerContext = createContext(() => {});

interface Props {
  title: string;
  icon?: ReactNode;
  /** What follows the title. */
  header?: ReactNode;
  children: ReactNode;
}

/** The page's main part. It also keeps the tab's title. */
export function Pane({ title, icon, header, children }: Props) {
  const openDrawer = use(DrawerContext);
  const { servers, directs } = useWorkspace();
  const { unread, urgent } = total([...servers, ...directs]);
  useEffect(() => {
    document.title = `${unread ? `(${unread}) ` : ""}${isolate(title)} · Roomlog`;
    return () => {
      document.title = "Roomlog";
    };
  }, [title, unread]);

  return (
    <main className="pane">
      <header className="bar">
        <span className="drawer-button" data-unread={unread > 0}>
          <IconButton label="Open navigation" icon={Menu} onClick={openDrawer} />
          <Badge count={urgent} />
        </span>
        {icon}
        <h1 dir="auto">{title}</h1>
        {header}
      </header>
      <div className="pane-body">{children}</div>
    </main>
  );
}
