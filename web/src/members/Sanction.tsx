import { isolate, nameOf } from "../lib/names";
import { useSession } from "../session/session";
import { Confirm } from "../ui/Dialog";
import type { Server } from "../workspace/workspace";

interface Props {
  server: Server;
  user: string;
  ban: boolean;
  onClose(): void;
}

/** Confirms a kick or a ban. */
export function Sanction({ server, user, ban, onClose }: Props) {
  const { backend } = useSession();
  const action = ban ? "Ban" : "Kick";
  return (
    <Confirm
      title={`${action} ${isolate(nameOf(user))}?`}
      action={action}
      onConfirm={() => backend.setRole(server.id, user, ban ? "banned" : null)}
      onClose={onClose}
    >
      They lose every channel of <bdi>{server.name}</bdi> at once, and{" "}
      {ban ? "can't come back until the ban is lifted." : "can join again."}
    </Confirm>
  );
}
