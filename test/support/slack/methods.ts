import { checkMessage, checkView, refuse, visibleText } from "./content.ts";
import { APP, BOT, onWire, SITE, TEAM } from "./workspace.ts";

const HISTORY = ["channels:history", "groups:history", "im:history", "mpim:history"];
const READ = ["channels:read", "groups:read", "im:read", "mpim:read"];

/** The scopes that each method needs to serve every kind of conversation. */
export const NEEDS = {
  "auth.test": [],
  "apps.connections.open": [],
  "agents.sessions.setStatus": ["chat:write", "assistant:write"],
  "bots.info": ["users:read"],
  "users.info": ["users:read"],
  "users.list": ["users:read"],
  "users.conversations": READ,
  "usergroups.list": ["usergroups:read"],
  "usergroups.users.list": ["usergroups:read"],
  "conversations.info": ["channels:read"],
  "conversations.members": READ,
  "conversations.open": ["im:write"],
  "conversations.history": HISTORY,
  "conversations.replies": HISTORY,
  "chat.postMessage": ["chat:write"],
  "chat.postEphemeral": ["chat:write"],
  "chat.update": ["chat:write"],
  "chat.delete": ["chat:write"],
  "files.info": ["files:read"],
  "files.getUploadURLExternal": ["files:write"],
  "files.completeUploadExternal": ["files:write"],
  "files.delete": ["files:write"],
  "views.open": [],
  "views.publish": [],
};

export const EVENT_NEEDS = {
  app_mention: ["app_mentions:read"],
  channel_deleted: ["channels:read"],
  group_deleted: ["groups:read"],
  "message.channels": ["channels:history"],
  "message.groups": ["groups:history"],
  "message.im": ["im:history"],
  "message.mpim": ["mpim:history"],
  reaction_added: ["reactions:read"],
  reaction_removed: ["reactions:read"],
  app_home_opened: [],
  agent_session_stopped: ["chat:write"],
};

const isSet = (flag) => /^(true|1)$/.test(flag);

function page(items, { limit = 100, cursor = 0 }) {
  const end = Number(cursor) + Math.min(Number(limit), 200);
  const has_more = end < items.length;
  return [items.slice(Number(cursor), end), { has_more, response_metadata: { next_cursor: has_more ? `${end}` : "" } }];
}

function pageOfMessages(messages, args, parent = []) {
  const within = ({ ts }) => Number(ts) > Number(args.oldest ?? 0) && Number(ts) < Number(args.latest ?? Infinity);
  const [found, more] = page(messages.filter(within), args);
  const hidden = isSet(args.include_all_metadata) ? {} : { metadata: undefined };
  return { messages: [...parent, ...found].map((message) => ({ ...onWire(message), ...hidden })), ...more };
}

/** The Web API's methods, by name. */
export function methodsOf(slack) {
  const { workspace } = slack;
  const open = (channel) => {
    if (workspace.closed.has(channel)) refuse(workspace.closed.get(channel), false);
    return /^[CDG]/.test(channel ?? "") ? channel : refuse("channel_not_found", false);
  };
  const own = ({ channel, ts }, code) => {
    const message = workspace.get(open(channel), ts) ?? refuse("message_not_found", false);
    return message.user === BOT.user ? message : refuse(code);
  };
  const rationed = (args) => (slack.distributed ? { ...args, limit: Math.min(args.limit ?? 15, 15) } : args);
  const file = (id) => workspace.files.get(id) ?? refuse("file_not_found", false);
  const publish = (fields) => {
    const message = workspace.add({ user: BOT.user, bot_id: BOT.id, app_id: APP, ...fields });
    slack.announce(message);
    return { channel: message.channel, ts: message.ts, message: onWire(message) };
  };

  return {
    "auth.test": () => ({
      user_id: BOT.user,
      user: "threadling",
      bot_id: BOT.id,
      team_id: TEAM,
      team: "Stand-in",
      url: SITE,
    }),
    "apps.connections.open": () => ({ url: `${slack.origin.replace("http", "ws")}/link` }),
    "bots.info": ({ bot }) => ({ bot: bot === BOT.id ? { name: "threadling", app_id: APP } : { name: "otherBot" } }),
    "users.info": ({ user }) => ({ user: workspace.users.get(user) ?? refuse("user_not_found", false) }),
    "usergroups.list": () => ({
      usergroups: [...workspace.groups.keys()].map((id) => ({
        id,
        name: `Group ${id}`,
        handle: id.slice(2).toLowerCase(),
      })),
    }),
    "usergroups.users.list": ({ usergroup }) => ({
      users: workspace.groups.get(usergroup) ?? refuse("no_such_subteam", false),
    }),
    "users.list"(args) {
      const [members, more] = page([...workspace.users.values()], args);
      return { members, ...more };
    },
    "users.conversations"(args) {
      const typeOf = ({ is_im, is_private }) => (is_im ? "im" : is_private ? "private_channel" : "public_channel");
      const known = [...new Set([...workspace.channels.keys(), ...workspace.facts.keys()])]
        .filter((id) => !workspace.closed.has(id))
        .map((id) => workspace.conversation(id))
        .filter((one) => one.is_member !== false && (args.types ?? "public_channel").split(",").includes(typeOf(one)));
      const [channels, more] = page(known, args);
      return { channels, ...more };
    },
    "conversations.info": ({ channel }) => ({ channel: workspace.conversation(open(channel)) }),
    "conversations.members"(args) {
      const [members, more] = page(workspace.membersOf(open(args.channel)), args);
      return { members, ...more };
    },
    "conversations.open": ({ users }) => ({ channel: { id: slack.dmOf(users).channel } }),
    "conversations.history"(args) {
      const all = workspace.all(open(args.channel)).filter((m) => !m.thread_ts || m.subtype === "thread_broadcast");
      const top = all.filter(({ ts }) => ts * 1000 >= slack.hiddenBefore);
      const is_limited = all.some(({ ts }) => ts * 1000 < slack.hiddenBefore && ts > Number(args.oldest ?? 0));
      if (!args.oldest || args.latest) return { ...pageOfMessages(top.reverse(), rationed(args)), is_limited };
      // Given `oldest` alone, Slack starts at the old end. Each page is still newest first.
      const found = pageOfMessages(top, rationed(args));
      return { ...found, messages: found.messages.reverse() };
    },
    "conversations.replies"(args) {
      const parent = workspace.get(open(args.channel), args.ts) ?? refuse("thread_not_found", false);
      return pageOfMessages(workspace.replies(args.channel, args.ts), rationed(args), [parent]);
    },
    "chat.postMessage"(args) {
      checkMessage(args);
      const { text, markdown_text, blocks, metadata } = args;
      // A reply to a deleted message lands at the top of the channel.
      const thread_ts = workspace.deleted.has(`${args.channel}:${args.thread_ts}`) ? undefined : args.thread_ts;
      const toPerson = workspace.users.has(args.channel);
      if (toPerson) slack.privateNotes.push({ to: args.channel, text: visibleText(args) });
      const channel = toPerson ? slack.dmOf(args.channel).channel : open(args.channel);
      return publish({ channel, thread_ts, text: text ?? markdown_text, blocks, metadata });
    },
    "chat.postEphemeral"(args) {
      checkMessage(args);
      return { message_ts: slack.showPrivately(args.user, { ...args, channel: open(args.channel) }) };
    },
    "chat.update"(args) {
      const message = own(args, "cant_update_message");
      checkMessage(args);
      if (Buffer.byteLength(args.text ?? "") > 4000) refuse("msg_too_long");
      const { text, markdown_text, blocks, metadata = message.metadata } = args;
      slack.changed(Object.assign(message, { text: text ?? markdown_text, blocks, metadata }));
      return { channel: args.channel, ts: args.ts };
    },
    "chat.delete": (args) => workspace.delete(own(args, "cant_delete_message")),
    "agents.sessions.setStatus"({ channel_id, thread_ts, status, title }) {
      if (!slack.isAgent || slack.notMemberOf.has(channel_id)) refuse("not_authorized", false);
      if (!thread_ts || title?.length > 200) refuse("invalid_arguments");
      if (!["processing", "active", "suspended", "closed"].includes(status)) refuse("invalid_arguments");
      workspace.statuses.set(`${open(channel_id)}:${thread_ts}`, status);
    },
    "files.info": (args) => ({ file: file(args.file).meta }),
    "files.getUploadURLExternal"({ filename, length }) {
      if (!filename || !(Number(length) > 0)) refuse("invalid_arguments");
      const { id } = workspace.addFile(slack.origin, { name: filename });
      return { file_id: id, upload_url: `${slack.origin}/upload/${id}` };
    },
    "files.completeUploadExternal"({ files, channel_id, thread_ts, initial_comment: text = "" }) {
      const shared = files.map(({ id, title }) => Object.assign(file(id).meta, title && { title }));
      if (shared.some((meta) => !meta.size)) refuse("file_not_found");
      publish({ channel: open(channel_id), thread_ts, subtype: "file_share", text, files: shared });
      return { files: shared };
    },
    "files.delete"(args) {
      Object.assign(file(args.file).meta, { mode: "tombstone" });
      workspace.files.set(args.file, undefined);
    },
    "views.open"({ trigger_id, view }) {
      checkView(view);
      if (!slack.triggers.delete(trigger_id)) refuse("invalid_trigger_id");
      slack.modals.set(trigger_id, view);
    },
    "views.publish"({ user_id, view }) {
      checkView(view);
      slack.homes.set(user_id, visibleText(view));
    },
  };
}
