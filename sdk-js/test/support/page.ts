// What the browser tests' scripts find on `window`.
import * as React from "react";
import * as ReactDOM from "react-dom/client";
import * as core from "../../src/index.js";
import * as hooks from "../../src/react.js";
import * as storage from "../../src/storage.js";
import { Chat } from "./chat.js";
import { Queued } from "./queued.js";

Object.assign(window, { React, ReactDOM, Chat, Queued, ...core, ...hooks, ...storage });
