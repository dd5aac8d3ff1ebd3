import { SLACK } from "./phrases.ts";

const HISTORY = ["channels:history", "groups:history", "im:history", "mpim:history"] as const;
const READ = ["channels:read", "groups:read", "im:read", "mpim:read"] as const;

/** Every Web API method that may be called, with the bot scopes that it needs. */
const METHODS = {
  "agents.sessions.setStatus": ["chat:write", "assistant:write"],
  "apps.connections.open": [],
  "auth.test": [],
  "bots.info": ["users:read"],
  "chat.delete": ["chat:write"],
  "chat.postEphemeral": ["chat:write"],
  "chat.postMessage": ["chat:write"],
  "chat.update": ["chat:write"],
  "conversations.history": HISTORY,
  "conversations.info": READ,
  "conversations.members": READ,
  "conversations.open": ["im:write"],
  "conversations.replies": HISTORY,
  "files.completeUploadExternal": ["files:write"],
  "files.delete": ["files:write"],
  "files.getUploadURLExternal": ["files:write"],
  "files.info": ["files:read"],
  "usergroups.list": ["usergroups:read"],
  "usergroups.users.list": ["usergroups:read"],
  "users.conversations": READ,
  "users.info": ["users:read"],
  "users.list": ["users:read"],
  "views.open": [],
  "views.publish": [],
} as const;

export type Method = keyof typeof METHODS;

export const EVENTS = {
  agent_session_stopped: ["chat:write"],
  app_home_opened: [],
  // The mention that invites the bot to a channel arrives in no other way.
  app_mention: ["app_mentions:read"],
  channel_deleted: ["channels:read"],
  group_deleted: ["groups:read"],
  "message.channels": ["channels:history"],
  "message.groups": ["groups:history"],
  "message.im": ["im:history"],
  "message.mpim": ["mpim:history"],
  reaction_added: ["reactions:read"],
  reaction_removed: ["reactions:read"],
} as const;

export const COMMAND = "/threadling";
export const EVENTS_PATH = "/slack/events";

export const SCOPES: string[] = [...new Set(["commands", ...Object.values({ ...METHODS, ...EVENTS }).flat()])].sort();

export const scopeRemedy = (scopes: string): string => String(SLACK.addScopes({ scopes }));
