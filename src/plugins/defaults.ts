import * as all from "./servers.ts";

export const BUILTIN_SERVERS = {
  all,
  defaults: ["files", "browser", "chat", "code", "web"].filter((name) => name in all),
  botOnly: ["chat"],
};
