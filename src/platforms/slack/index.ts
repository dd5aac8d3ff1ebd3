import type { IsWaking } from "../../bot/freeze.ts";
import type { SlackSettings } from "../../config/settings.ts";
import type { LanguageAt } from "../../lib/language.ts";
import { ENGLISH } from "../../lib/language.ts";
import type { Log } from "../../lib/log.ts";
import type { Platform } from "../../port/platform.ts";
import { InFlight } from "../common/in-flight.ts";
import { Api } from "./api.ts";
import { format, MESSAGE_CHARS } from "./blocks.ts";
import { readChanges } from "./changes.ts";
import { Reader } from "./channel-reader.ts";
import { channelsOf } from "./channels.ts";
import { Connection } from "./connection.ts";
import { Directory, FRESH_MS } from "./directory.ts";
import { download } from "./download.ts";
import { type Handle, handlerOf } from "./events.ts";
import { History } from "./history.ts";
import { eventsRoute } from "./http.ts";
import { Sender } from "./send.ts";
import { StatusIndicator } from "./status.ts";

interface SlackDeps {
  log: Log;
  /** Every id in the settings' lists of people. The user groups among them are looked up. */
  groups: string[];
  /** Other processes are meant to hold sockets of this app too. */
  replicas?: boolean;
  isWaking?: IsWaking;
  languageAt?: LanguageAt;
}

export function createSlack(settings: SlackSettings, deps: SlackDeps): Platform {
  const { log, groups, replicas = false, isWaking, languageAt = () => ENGLISH } = deps;
  const { botToken, appToken, signingSecret = "", apiUrl } = settings;
  const api = new Api(botToken, apiUrl, isWaking);
  const directory = new Directory(api, log, groups);
  const history = new History(api, directory, log);
  const sender = new Sender(api, history, languageAt, log);
  const status = new StatusIndicator(api, log);
  const inFlight = new InFlight();
  /** Kept after `stop`: while tasks finish, a load balancer may still send clicks here. */
  let handle: Handle | undefined;
  let connection: Connection | undefined;

  return {
    name: "slack",
    messageChars: MESSAGE_CHARS,
    routes: appToken ? undefined : [eventsRoute(signingSecret, api, () => handle, log)],

    async start(inbox) {
      const route = handlerOf({ api, directory, sender, status, inbox, languageAt, log });
      directory.listPlaces();
      const onConnected = (): void => inbox.connected("slack");
      handle = (body, ack) => inFlight.track(route(body, ack));
      connection ??= new Connection({ api, appToken, replicas, log, handle, onConnected });
    },
    async stop() {
      const stopping = connection?.stop();
      connection = undefined;
      await stopping;
      await inFlight.drain();
    },
    health: () => connection?.health() ?? { ok: false, detail: "Not connected to Slack." },
    now: () => api.clock.now(),

    format,
    post: (place, post, marker) => sender.post(place, post, marker),
    edit: (place, id, post, marker) => sender.edit(place, id, post, marker),
    // Slack allows about 50 edits a minute in all, and advises three seconds between two of one message.
    drafts: { intervalMs: 3000, perMinute: 30, remove: (place, id) => sender.remove(place, id) },
    find: (place, post, marker, since) => history.find(place, post, marker, since),
    status,
    sendPrivate: (place, person, text) => sender.sendPrivate(place, person, [{ text }]),

    describe: (place, options) => directory.describe(place, options),
    person: (_place, id) => directory.person(id, FRESH_MS),
    identify: (_place, id) => directory.identify(id),
    earlier: (place, before) => history.earlier(place, before),
    missed: (since, threads, options) => history.missed(since, threads, options),
    changes: (messages, since) => readChanges(api, directory, messages, since),
    download: (file) => download(api, file),
    channels: channelsOf(api, directory, new Reader(api, directory)),
  };
}
