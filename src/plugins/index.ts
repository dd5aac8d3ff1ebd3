// The built-in plug-ins that every bot has. To remove one, delete its folder and its line.
// A plug-in's name here is also the key of agent.json that holds its options, if it takes any.

export * from "./agent.ts";
export { default as askPeople } from "./ask-people/index.ts";
export { default as connections } from "./connections/index.ts";
export { default as console } from "./console/index.ts";
export { default as disk } from "./disk/index.ts";
export { default as instructions } from "./instructions/index.ts";
export * from "./library.ts";
export { default as notes } from "./notes/index.ts";
export { default as playbooks } from "./playbooks/index.ts";
export { default as schedules } from "./schedules/index.ts";
export { default as shareFile } from "./share-file/index.ts";
export { default as traces } from "./traces/index.ts";
export { default as wait } from "./wait/index.ts";
export { default as watches } from "./watches/index.ts";
export { default as webhooks } from "./webhooks/index.ts";
