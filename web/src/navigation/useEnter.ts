import { useLocation } from "wouter";
import { useSession } from "../session/session";

const MAX_WAIT_MS = 3000;

/**
 * Returns a function that opens a room which the backend has just added the user to. The backend's answer can
 * come before the inbox has the room, so it waits for that rather than flash "not found".
 */
export function useEnter(): (room: string, path: string) => Promise<void> {
  const { inbox } = useSession().client;
  const [, navigate] = useLocation();
  return (room, path) =>
    new Promise((resolve) => {
      const enter = () => {
        stop();
        clearTimeout(timer);
        navigate(path);
        resolve();
      };
      const check = () => inbox.get().rooms.some((entry) => entry.room === room) && enter();
      const stop = inbox.subscribe(check);
      const timer = setTimeout(enter, MAX_WAIT_MS);
      check();
    });
}
