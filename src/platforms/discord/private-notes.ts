import { type APIMessage, Routes } from "discord.js";
import type { Place } from "../../agent/scope.ts";
import { explain } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import type { Cursors } from "./api.ts";
import { type Api, orAbsent } from "./api.ts";
import { type Channel, type Directory, isThreadable } from "./directory.ts";
import { noteOf, payloadOf } from "./payload.ts";
import { mentionsBot } from "./reader.ts";

/** What the bot says outside a conversation. */
export class PrivateNotes {
  readonly #api: Api;
  readonly #directory: Directory;
  readonly #cursors: Cursors;
  readonly #log: Log;

  constructor(api: Api, directory: Directory, cursors: Cursors, log: Log) {
    this.#api = api;
    this.#directory = directory;
    this.#cursors = cursors;
    this.#log = log;
  }

  /** Outside an interaction, only a DM is private. */
  async whisper(person: string, text: string): Promise<void> {
    const dm = await this.#api.call<Channel>("post", Routes.userChannels(), { body: { recipient_id: person } });
    await this.#api.call("post", Routes.channelMessages(dm.id), payloadOf(noteOf(text)));
  }

  /** Says once why a request gets no answer: under it in the channel, or else by DM. Never rejects. */
  async apologise(place: Place, why: string): Promise<void> {
    try {
      const request = await this.#request(place);
      if (!request || !(await this.#cursors.claim(`discord:no-answer:${request.id}`))) return;
      if ((await this.#repliedInChannel(place, request, why)) || request.author.bot) return;
      await this.whisper(request.author.id, `I could not answer you in <#${request.channel_id}>. ${why}`);
    } catch (error) {
      this.#log.warn({ channel: place.channel, problem: explain(error) }, "Nobody could be told why no answer comes");
    }
  }

  /** The newest mention of the bot in a thread or, without one, its opening message. */
  async #request(place: Place): Promise<APIMessage | undefined> {
    const [home, self, roles] = await Promise.all([
      this.#directory.homeOf(place),
      this.#directory.self(),
      this.#directory.roles(place.guild),
    ]);
    const newest = await this.#api.read<APIMessage[]>(Routes.channelMessages(home)).catch(orAbsent);
    return (
      newest?.find((message) => !message.author.bot && mentionsBot(message, self, roles)) ??
      (await this.#api.read<APIMessage>(Routes.channelMessage(place.channel, home)).catch(orAbsent))
    );
  }

  async #repliedInChannel({ channel }: Place, request: APIMessage, text: string): Promise<boolean> {
    if (request.channel_id !== channel || !isThreadable(await this.#directory.channel(channel))) return false;
    const body = { ...payloadOf({ text }).body, message_reference: { message_id: request.id } };
    return Boolean(await this.#api.call("post", Routes.channelMessages(channel), { body }).catch(orAbsent));
  }
}
