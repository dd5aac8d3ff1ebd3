import { GatewayDispatchEvents as Event, type GatewayDispatchPayload } from "discord.js";
import type { IsWaking } from "../../bot/freeze.ts";
import type { Inbox, Platform } from "../../bot/platform.ts";
import type { DiscordSettings } from "../../config/settings.ts";
import { explain } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { UnderWay } from "../common/under-way.ts";
import type { Cursors } from "./api.ts";
import { Api } from "./api.ts";
import { registerCommands } from "./commands.ts";
import { Directory } from "./directory.ts";
import { download } from "./files.ts";
import { format } from "./format.ts";
import { Gateway } from "./gateway.ts";
import { History } from "./history.ts";
import { Intake } from "./intake.ts";
import { Interactions } from "./interactions.ts";
import { isLive, MESSAGE_CHARS } from "./payload.ts";
import { People } from "./people.ts";
import { PrivateNotes } from "./private-notes.ts";
import { Reader } from "./reader.ts";
import { Threads } from "./threads.ts";
import { Typing } from "./typing.ts";
import { Writer } from "./writer.ts";

interface DiscordDeps {
  log: Log;
  cursors: Cursors;
  isWaking?: IsWaking;
}

export function createDiscord(settings: DiscordSettings, { log, cursors, isWaking }: DiscordDeps): Platform {
  const api = new Api(settings, isWaking);
  const gateway = new Gateway(settings, api, log);
  const directory = new Directory(api, gateway);
  const people = new People(api, directory);
  const reader = new Reader(directory, people);
  const history = new History(api, directory, reader);
  const intake = new Intake(directory, reader, log);
  const notes = new PrivateNotes(api, directory, cursors, log);
  const threads = new Threads(api, directory, notes);
  const typing = new Typing(api, threads, log);
  const writer = new Writer(api, directory, threads, notes);
  const underWay = new UnderWay();

  function listener(inbox: Inbox): (event: GatewayDispatchPayload) => void {
    const interactions = new Interactions({ api, directory, people, cursors, log }, inbox);
    return ({ t: type, d: data }) => {
      if (type === Event.MessageCreate) intake.take(data, inbox);
      if (type === Event.InteractionCreate) void underWay.track(interactions.handle(data));
      if (type === Event.GuildCreate && !gateway.client?.guilds.cache.has(data.id)) people.reconsider();
      if (type !== Event.Ready) return;
      people.reconsider();
      inbox.connected("discord");
      registerCommands(api, cursors, data.application.id, inbox.commands).catch((error) =>
        log.warn({ problem: explain(error) }, "Could not register Discord's slash commands"),
      );
    };
  }

  return {
    name: "discord",
    messageChars: MESSAGE_CHARS,
    start: async (inbox) => void gateway.connect(listener(inbox)),
    stop: () => gateway.stop().then(() => underWay.finish()),
    health: () => gateway.health(),

    format,
    post: (place, post, marker) => typing.around(place, isLive(post), () => writer.post(place, post, marker)),
    edit: (place, id, post) => typing.around(place, isLive(post), () => writer.edit(place, id, post)),
    // Discord takes 50 calls a second, and about five writes in five seconds to a channel.
    drafts: {
      intervalMs: 1200,
      perMinute: 1200,
      remove: (place, id) => typing.around(place, false, () => writer.remove(place, id)),
    },
    find: (place, post, _marker, since) => history.find(place, post, since),
    status: {
      set: async (place, status) => void (await (status === "working" ? typing.start(place) : typing.stop(place))),
      release: (place) => typing.stop(place),
    },
    sendPrivate: (_place, person, text) => notes.whisper(person, text),

    person: (place, id) => people.byId(place, id),
    earlier: (place, before) => history.earlier(place, before),
    missed: (since, places) => history.missed(since, [...intake.failedDms, ...places]),
    download: (file) => download(api, settings.apiUrl, file),
  };
}
