// Type-checked against the packed package, and never run.
import { Roomlog } from "@roomlog/client";
import WebSocket from "ws";

export const client = new Roomlog({ url: "http://127.0.0.1:8080", token: "token", WebSocket, fetch });
