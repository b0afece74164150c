import { useState } from "react";
import { isPerson, nameOf } from "../lib/names";
import { Profile } from "../members/Profile";
import { hueOf } from "../ui/Avatar";
import { Popover } from "../ui/Popover";

/** A name that opens its profile. Tab passes it over, since the member list has the same. */
export function Author({ user }: { user: string }) {
  const [open, setOpen] = useState(false);
  return (
    <Popover
      label={nameOf(user)}
      placement="bottom-start"
      open={open}
      onOpenChange={setOpen}
      trigger={(props) => (
        <button type="button" className="author" tabIndex={-1} style={hueOf(user)} {...props}>
          <bdi>{nameOf(user)}</bdi>
        </button>
      )}
    >
      <Profile user={user} role={isPerson(user) ? undefined : "app"} onDone={() => setOpen(false)} />
    </Popover>
  );
}
