import type { Role } from "@roomlog/client";
import { Ban, Crown, Shield, ShieldOff, UserCheck, UserMinus } from "lucide-react";
import { memo, useState } from "react";
import { isPerson, nameOf } from "../lib/names";
import { useSession } from "../session/session";
import { Avatar } from "../ui/Avatar";
import { MenuItem, Popover } from "../ui/Popover";
import { toastError } from "../ui/Toasts";
import type { Person } from "../workspace/useRoster";
import { outranks } from "../workspace/workspace";
import { Profile } from "./Profile";

interface Props {
  server: string;
  /** The role of the user who is looking. */
  myRole: Role | undefined;
  person: Person;
  online: boolean;
  onSanction(sanction: { user: string; ban: boolean }): void;
}

export const Member = memo(function Member(props: Props) {
  const { person, online } = props;
  const [open, setOpen] = useState(false);
  return (
    <li>
      <Popover
        label={nameOf(person.user)}
        placement="left-start"
        open={open}
        onOpenChange={setOpen}
        trigger={(trigger) => (
          <button type="button" className="member" data-online={online} {...trigger}>
            <Avatar user={person.user} size="medium" online={online} />
            <bdi>{nameOf(person.user)}</bdi>
            {person.role === "owner" && <Crown size={14} role="img" aria-label="Owner" />}
            {person.role === "moderator" && <Shield size={14} role="img" aria-label="Moderator" />}
          </button>
        )}
      >
        <MemberProfile {...props} onDone={() => setOpen(false)} />
      </Popover>
    </li>
  );
});

function MemberProfile({
  server,
  myRole,
  person: { user, role },
  onSanction,
  onDone,
}: Props & { onDone(): void }) {
  const { backend } = useSession();
  const manages = isPerson(user) && outranks(myRole, role);
  const choose = (action: () => unknown) => () => {
    onDone();
    action();
  };
  const give = (to: "moderator" | "member" | null) =>
    choose(() => backend.setRole(server, user, to).catch(toastError));

  return (
    <Profile user={user} role={role} onDone={onDone}>
      {manages && myRole === "owner" && role === "member" && (
        <MenuItem icon={Shield} onClick={give("moderator")}>
          Make moderator
        </MenuItem>
      )}
      {manages && role === "moderator" && (
        <MenuItem icon={ShieldOff} onClick={give("member")}>
          Remove as moderator
        </MenuItem>
      )}
      {manages && role === "banned" && (
        <MenuItem icon={UserCheck} onClick={give(null)}>
          Lift ban
        </MenuItem>
      )}
      {manages && role !== "banned" && (
        <>
          <MenuItem danger icon={UserMinus} onClick={choose(() => onSanction({ user, ban: false }))}>
            Kick
          </MenuItem>
          <MenuItem danger icon={Ban} onClick={choose(() => onSanction({ user, ban: true }))}>
            Ban
          </MenuItem>
        </>
      )}
    </Profile>
  );
}
