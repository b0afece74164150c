import { directPath } from "../lib/routes";
import { useSession } from "../session/session";
import { toastError } from "../ui/Toasts";
import { useWorkspace } from "../workspace/workspace";
import { useEnter } from "./useEnter";

/** Returns a function that goes to the direct messages with a user, and starts them if need be. */
export function useOpenDirect(): (user: string) => Promise<void> {
  const { backend } = useSession();
  const { directs } = useWorkspace();
  const enter = useEnter();
  return async (user) => {
    try {
      const { room } = directs.find(({ peer }) => peer === user) ?? (await backend.openDirect(user));
      await enter(room, directPath(room));
    } catch (error) {
      toastError(error);
    }
  };
}
