import { LRUCache } from "lru-cache";
import type { Place } from "../../agent/scope.ts";
import type { IsWaking } from "../../bot/freeze.ts";
import type { DiscordSettings } from "../../config/settings.ts";
import type { LanguageAt } from "../../lib/language.ts";
import { ENGLISH } from "../../lib/language.ts";
import type { Log } from "../../lib/log.ts";
import type { Platform } from "../../port/platform.ts";
import type { Cursors } from "../../store/cursors.ts";
import { InFlight } from "../common/in-flight.ts";
import { Api } from "./api.ts";
import { readChanges } from "./changes.ts";
import { Reader } from "./channel-reader.ts";
import { channelsOf } from "./channels.ts";
import { Directory } from "./directory.ts";
import { download } from "./download.ts";
import { listenerOf } from "./events.ts";
import { format } from "./format.ts";
import { Gateway } from "./gateway.ts";
import { History } from "./history.ts";
import { isDraft, MESSAGE_CHARS } from "./payload.ts";
import { Sender } from "./send.ts";
import { StatusIndicator } from "./status.ts";

interface DiscordDeps {
  log: Log;
  cursors: Cursors;
  isWaking?: IsWaking;
  languageAt?: LanguageAt;
}

export function createDiscord(settings: DiscordSettings, deps: DiscordDeps): Platform {
  const { log, cursors, isWaking, languageAt = () => ENGLISH } = deps;
  const api = new Api(settings, isWaking);
  const gateway = new Gateway(settings, api, log);
  const directory = new Directory(api, gateway);
  const history = new History(api, directory);
  const sender = new Sender(api, directory, cursors, languageAt, log);
  const status = new StatusIndicator(api, sender, log);
  const inFlight = new InFlight();
  const missedDms = new LRUCache<string, Place>({ max: 500 });
  const onMissedDm = (place: Place): void => void missedDms.set(place.channel, place);

  return {
    name: "discord",
    messageChars: MESSAGE_CHARS,
    start: async (inbox) =>
      void gateway.connect(listenerOf({ api, directory, cursors, inbox, languageAt, log, inFlight, onMissedDm })),
    stop: () => gateway.stop().then(() => inFlight.drain()),
    health: () => gateway.health(),
    now: () => api.clock.now(),

    format,
    post: (place, post, marker) => status.during(place, isDraft(post), () => sender.post(place, post, marker)),
    edit: (place, id, post) => status.during(place, isDraft(post), () => sender.edit(place, id, post)),
    // Discord takes 50 calls a second, and about five writes in five seconds to a channel.
    drafts: {
      intervalMs: 1200,
      perMinute: 1200,
      remove: (place, id) => status.during(place, false, () => sender.remove(place, id)),
    },
    find: (place, post, _marker, since) => history.find(place, post, since),
    status,
    sendPrivate: (_place, person, text) => sender.sendPrivate(person, text),

    describe: (place) => directory.describe(place),
    person: (place, id) => directory.personById(place, id),
    identify: (place, id) => directory.identify(place, id),
    earlier: (place, before) => history.earlier(place, before),
    missed: (since, places, options) => history.missed(since, [...missedDms.values(), ...places], options),
    changes: (messages, since) => readChanges(api, directory, messages, since),
    rename: (place, title) => sender.rename(place, title),
    download: (file) => download(api, file),
    channels: channelsOf(api, directory, new Reader(api, directory)),
  };
}
