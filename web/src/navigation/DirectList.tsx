import { Plus } from "lucide-react";
import { useState } from "react";
import { nameOf } from "../lib/names";
import { Avatar } from "../ui/Avatar";
import { IconButton } from "../ui/IconButton";
import { useWorkspace, withCounts } from "../workspace/workspace";
import { PlaceLink } from "./PlaceLink";
import { QuickSwitcher } from "./QuickSwitcher";

export function DirectList({ onNavigate }: { onNavigate(): void }) {
  const { directs, online } = useWorkspace();
  const [searching, setSearching] = useState(false);
  return (
    <>
      <div className="bar">Direct messages</div>
      <div className="sidebar-list">
        <div className="list-heading">
          <h2>Conversations</h2>
          <IconButton label="New direct message" icon={Plus} onClick={() => setSearching(true)} />
        </div>
        <ul>
          {directs.map((direct) => (
            <PlaceLink
              key={direct.room}
              place={direct}
              name={nameOf(direct.peer)}
              label={withCounts(nameOf(direct.peer), direct.unread)}
              icon={<Avatar user={direct.peer} size="medium" online={online.has(direct.peer)} />}
              onClick={onNavigate}
            />
          ))}
        </ul>
        {!directs.length && <p className="list-empty">None yet. Press + to start one.</p>}
      </div>
      {searching && <QuickSwitcher peopleOnly onClose={() => setSearching(false)} onNavigate={onNavigate} />}
    </>
  );
}
