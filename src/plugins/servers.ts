// The built-in plug-ins that `{ "builtin": NAME }` in `servers` switches on. To remove one, delete its folder and its line.
export { default as browser } from "./browser/index.ts";
export { default as chat } from "./chat/index.ts";
export { default as code } from "./code/index.ts";
export { default as files } from "./files/index.ts";
export { default as shell } from "./shell/index.ts";
export { default as web } from "./web/index.ts";
