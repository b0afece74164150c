import { channelRoom, nameOf, rosterRoom } from "../lib/names";
import { channelPath, serverPath } from "../lib/routes";
import { useSession } from "../session/session";
import { Dialog } from "../ui/Dialog";
import { Field, Form } from "../ui/Form";
import { type Server, useWorkspace } from "../workspace/workspace";
import { ServerIcon } from "./ServerIcon";
import { useEnter } from "./useEnter";

interface Props {
  onClose(): void;
  onNavigate(): void;
}

function useFinish({ onClose, onNavigate }: Props) {
  const enter = useEnter();
  return async (room: string, path: string) => {
    await enter(room, path);
    onClose();
    onNavigate();
  };
}

export function CreateServer(props: Props) {
  const { backend } = useSession();
  const finish = useFinish(props);
  async function create({ name = "" }) {
    const { server } = await backend.createServer(name);
    await finish(rosterRoom(server), serverPath(server));
  }
  return (
    <Dialog title="Create a server" onClose={props.onClose}>
      <Form submitLabel="Create server" onSubmit={create} onCancel={props.onClose}>
        <p>Anyone can find it and join. As its owner, you add the channels and moderate them.</p>
        <Field label="Server name" name="name" placeholder="Book club" />
      </Form>
    </Dialog>
  );
}

export function CreateChannel({ server, ...props }: Props & { server: Server }) {
  const { backend } = useSession();
  const finish = useFinish(props);
  async function create({ name = "", topic = "" }) {
    const { channel } = await backend.createChannel(server.id, name, topic);
    await finish(channelRoom(server.id, channel), channelPath(server.id, channel));
  }
  return (
    <Dialog title="Create a channel" onClose={props.onClose}>
      <Form submitLabel="Create channel" onSubmit={create} onCancel={props.onClose}>
        <Field label="Channel name" name="name" placeholder="release-notes" />
        <Field label="Topic (optional)" name="topic" required={false} />
      </Form>
    </Dialog>
  );
}

export function ExploreServers(props: Props) {
  const { backend } = useSession();
  const { servers } = useWorkspace();
  const finish = useFinish(props);
  async function open({ id, role }: Server) {
    if (!role) await backend.join(id);
    await finish(rosterRoom(id), serverPath(id));
  }
  return (
    <Dialog title="Explore servers" onClose={props.onClose}>
      <ul className="server-cards">
        {servers.map((server) => (
          <li key={server.id}>
            <ServerIcon server={server} />
            <div>
              <strong>
                <bdi>{server.name}</bdi>
              </strong>
              <small>
                {server.owner ? (
                  <>
                    Made by <bdi>{nameOf(server.owner)}</bdi>
                  </>
                ) : (
                  "Everyone is here"
                )}
              </small>
            </div>
            <Form submitLabel={server.role ? "Open" : "Join"} onSubmit={() => open(server)} />
          </li>
        ))}
      </ul>
      {servers.length < 2 && <p>Nobody has made a server yet. Yours could be the first.</p>}
    </Dialog>
  );
}
