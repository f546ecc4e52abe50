import { takeTokenFromAddress } from "./api.js";
import { listenForKeys } from "./keys.js";
import { followChanges } from "./live.js";
import { Shell } from "./shell.js";
import { h, render } from "./vendor/preact.js";

takeTokenFromAddress();
listenForKeys();
await followChanges();
render(h(Shell, null), document.body);
