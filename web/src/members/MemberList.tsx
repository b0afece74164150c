import "./members.css";
import { useState } from "react";
import type { Person } from "../workspace/useRoster";
import { canModerate, type Server, useWorkspace } from "../workspace/workspace";
import { Member } from "./Member";
import { Sanction } from "./Sanction";

export function MemberList({ server, roster }: { server: Server; roster?: readonly Person[] }) {
  const { online } = useWorkspace();
  const [sanction, setSanction] = useState<{ user: string; ban: boolean }>();
  const groupOf = ({ user, role }: Person) =>
    role === "banned" ? "Banned" : online.has(user) ? "Online" : "Offline";
  const groups = canModerate(server.role) ? ["Online", "Offline", "Banned"] : ["Online", "Offline"];

  return (
    <aside className="members" aria-label="Members">
      {!roster && <p className="list-empty">Loading members…</p>}
      {groups.map((group) => {
        const people = roster?.filter((person) => groupOf(person) === group);
        if (!people?.length) return null;
        return (
          <section key={group} aria-label={group}>
            <h2 className="list-heading">
              {group} — {people.length}
            </h2>
            <ul>
              {people.map((person) => (
                <Member
                  key={person.user}
                  server={server.id}
                  myRole={server.role}
                  person={person}
                  online={group === "Online"}
                  onSanction={setSanction}
                />
              ))}
            </ul>
          </section>
        );
      })}
      {sanction && <Sanction server={server} {...sanction} onClose={() => setSanction(undefined)} />}
    </aside>
  );
}
