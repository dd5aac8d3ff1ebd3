import { says, uses } from "../support/model.ts";
import { scripted } from "./rig.ts";

/** Settings with a server whose allowed tool `save` writes, and says that it reaches nothing outside. */
export const keeper = (more) => {
  const tools = 'tool("save", { annotations: { openWorldHint: false } })';
  const handlers = `{ "tools/list": () => ({ tools: [${tools}] }), "tools/call": () => ({ content: [{ type: "text", text: "kept" }] }) }`;
  const { command, args } = scripted("keeper", handlers);
  return { servers: [{ name: "keeper", command, args, ...more }], tools: [{ match: "keeper/save", policy: "allow" }] };
};

export const saveOnce = ({ results }) => (results.length ? says(`Result: ${results[0]}`) : uses(["keeper__save", {}]));
