import type { Roomlog } from "@roomlog/client";
import { createContext, use } from "react";
import type { Backend } from "./backend";

export interface Session {
  me: string;
  client: Roomlog;
  backend: Backend;
  signOut(): void;
}

export const SessionContext = createContext<Session | undefined>(undefined);
export const useSession = () => use(SessionContext) as Session;
