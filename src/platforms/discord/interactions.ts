// Buttons, forms and slash commands. Nothing is kept between two interactions, so any replica can take the next.

import {
  type APIInteraction,
  type APIUser,
  type APIMessageComponentInteraction as ButtonPress,
  RESTJSONErrorCodes as Code,
  InteractionContextType,
  InteractionType,
  MessageFlags,
  type APIModalSubmitInteraction as ModalSubmit,
  InteractionResponseType as Response,
  Routes,
} from "discord.js";
import type { Form } from "../../agent/form.ts";
import { problemOf } from "../../lib/errors.ts";
import { idFrom } from "../../lib/ids.ts";
import type { Language, LanguageAt } from "../../lib/language.ts";
import type { Log } from "../../lib/log.ts";
import { COMMON } from "../../lib/phrases.ts";
import { within } from "../../lib/time.ts";
import type { Click, FormEntries, Inbox } from "../../port/platform.ts";
import type { Cursors } from "../../store/cursors.ts";
import { answered, failureNote } from "../common/failures.ts";
import { caption } from "../common/form-controls.ts";
import type { Api } from "./api.ts";
import { type Directory, placeIn } from "./directory.ts";
import { entriesOf, errorsText, modalOf, pageCount, pageOf } from "./modal.ts";
import { formPageOf, type PagedPost, payloadOf, privatePost } from "./payload.ts";
import { DISCORD } from "./phrases.ts";

/** These two timeouts together leave time to acknowledge within Discord's three seconds. */
const CLAIM_MS = 700;
const FORM_MS = 1500;

export interface Parts {
  api: Api;
  directory: Directory;
  cursors: Cursors;
  inbox: Inbox;
  languageAt: LanguageAt;
  log: Log;
}

/** Registers the slash commands if they have changed, since Discord allows few registrations a day. */
export async function registerCommands({ api, cursors, inbox }: Parts, application: string): Promise<void> {
  const body = inbox.commands.map(({ word, summary }) => ({
    name: word,
    description: caption(summary, 100),
    contexts: [InteractionContextType.Guild, InteractionContextType.BotDM],
  }));
  const key = `discord:commands:${application}`;
  const hash = idFrom(JSON.stringify(body));
  if ((await cursors.get(key)) === hash) return;
  await api.call("put", Routes.applicationCommands(application), { body });
  await cursors.set(key, hash);
}

/** Never rejects. Every replica gets each interaction, and the first to claim it serves it. */
export async function onInteraction(parts: Parts, interaction: APIInteraction): Promise<void> {
  const { api, cursors, log } = parts;
  // If the store fails or is slow, the acknowledgement picks the replica, since Discord accepts only the first.
  const claimed = cursors.claim(`discord:interaction:${interaction.id}`).catch(() => true);
  if ((await within(CLAIM_MS, claimed)) === false) return;
  const responder = new Responder(api, log, interaction);
  try {
    if (interaction.type === InteractionType.MessageComponent) await onPress(parts, interaction, responder);
    if (interaction.type === InteractionType.ModalSubmit) await onSubmit(parts, interaction, responder);
    if (interaction.type === InteractionType.ApplicationCommand) {
      await onCommand(parts, interaction, interaction.data.name, responder);
    }
  } catch (error) {
    log.warn(problemOf(error), "A Discord interaction failed");
    await responder.reply(privatePost(knownLanguage(parts, interaction).say(failureNote(error)))).catch(() => {});
  }
}

async function onCommand(parts: Parts, interaction: APIInteraction, word: string, responder: Responder): Promise<void> {
  if (!(await responder.deferReply())) return;
  const { place, person } = await originOf(parts, interaction);
  const posts = await parts.inbox.command(word, place, person);
  for (const post of posts.length > 0 ? posts : [{ text: parts.languageAt(place).say(COMMON.done()) }])
    await responder.reply(post);
}

async function onPress(parts: Parts, interaction: ButtonPress, responder: Responder): Promise<void> {
  const action = interaction.data.custom_id;
  const page = formPageOf(interaction.message, action);
  if (page !== undefined) return openForm(parts, interaction, page, responder);
  if (!(await responder.deferUpdate())) return;
  const message = isEphemeral(interaction) ? undefined : interaction.message.id;
  const note = await parts.inbox.click({ ...(await originOf(parts, interaction, message)), action });
  if (note) await responder.reply(privatePost(note));
}

/** A modal can only be the acknowledgement itself, so the form is read first. */
async function openForm(parts: Parts, interaction: ButtonPress, page: number, responder: Responder): Promise<void> {
  const action = interaction.data.custom_id;
  const click = formClickOf(parts, interaction);
  const opened = await within(
    FORM_MS,
    click.then((ready) => parts.inbox.openForm(ready)),
  );
  if (!opened) {
    const language = knownLanguage(parts, interaction);
    return responder.reply(
      pageButton(page, action, language.say(DISCORD.slowForm()), language.say(DISCORD.tryAgain())),
    );
  }
  if ("note" in opened) return responder.reply(privatePost(opened.note));
  const language = parts.languageAt((await click).place);
  if (page < pageCount(opened.form)) return responder.showModal(modalOf(opened.form, page, action, language));
  if (await responder.deferReply()) await responder.reply(await submitPage(parts, await click, opened.form, {}, page));
}

async function onSubmit(parts: Parts, interaction: ModalSubmit, responder: Responder): Promise<void> {
  if (!(await responder.deferReply())) return;
  const click = await formClickOf(parts, interaction);
  const opened = await parts.inbox.openForm(click);
  if ("note" in opened) return responder.reply(privatePost(opened.note));
  const { entries, page } = entriesOf(opened.form, interaction.data);
  await responder.reply(await submitPage(parts, click, opened.form, entries, page));
}

/** Submits one page of a form, and returns the reply. A modal cannot open the next page, so a button does. */
async function submitPage(
  parts: Parts,
  click: Click,
  form: Form,
  entries: FormEntries,
  page: number,
): Promise<PagedPost> {
  const language = parts.languageAt(click.place);
  const last = page + 1 >= pageCount(form);
  const { errors = {}, note } = await parts.inbox.submitForm(click, entries, last);
  if (Object.keys(errors).length > 0) {
    const first = form.fields.findIndex(({ name }) => Object.hasOwn(errors, name));
    return pageButton(
      first < 0 ? page : pageOf(first),
      click.action,
      errorsText(form, errors, language),
      language.say(DISCORD.correct()),
    );
  }
  if (last || note) return privatePost(note ?? language.say(DISCORD.sent()));
  const saved = language.say(DISCORD.pageSaved({ page: page + 1, pages: pageCount(form) }));
  return pageButton(page + 1, click.action, saved, language.say(DISCORD.next()));
}

/** A later page is opened from an ephemeral message, which refers to the message with the form's original button. */
async function formClickOf(parts: Parts, interaction: ButtonPress | ModalSubmit): Promise<Click> {
  const { message, data } = interaction;
  const origin = isEphemeral(interaction) ? message?.message_reference?.message_id : message?.id;
  return { ...(await originOf(parts, interaction, origin)), action: data.custom_id };
}

async function originOf(
  { directory }: Parts,
  interaction: APIInteraction,
  message?: string,
): Promise<Omit<Click, "action">> {
  const { channel, guild_id, member, user } = interaction;
  const [where, person] = await Promise.all([
    directory.channelOf(channel?.id ?? "", guild_id),
    directory.person(member?.user ?? (user as APIUser), guild_id, member),
  ]);
  return { place: placeIn(where, message), person };
}

/** Makes no lookup, for a reply that follows a slow or failed one. */
function knownLanguage({ directory, languageAt }: Parts, { channel }: APIInteraction): Language {
  const known = channel && directory.cached(channel.id);
  return languageAt(known ? placeIn(known) : channel && { channel: channel.id });
}

function pageButton(page: number, action: string, text: string, label: string): PagedPost {
  return { text, page, buttons: [{ action, label, style: "primary", opensForm: true }] };
}

/** The answer to one interaction: an acknowledgement, due in three seconds, then replies that only its author sees. */
class Responder {
  readonly #api: Api;
  readonly #log: Log;
  readonly #interaction: APIInteraction;
  #acknowledged = false;
  /** The next reply takes the place of "thinking…", or of the private message that was pressed. */
  #replacing = false;

  constructor(api: Api, log: Log, interaction: APIInteraction) {
    this.#api = api;
    this.#log = log;
    this.#interaction = interaction;
  }

  /** Acknowledges, and shows nothing. False if another replica was first. */
  deferUpdate(): Promise<boolean> {
    return this.#acknowledge(Response.DeferredMessageUpdate);
  }

  /** Acknowledges, and promises a reply. False if another replica was first. */
  deferReply(): Promise<boolean> {
    this.#replacing = true;
    if (isEphemeral(this.#interaction)) return this.deferUpdate();
    return this.#acknowledge(Response.DeferredChannelMessageWithSource, { flags: MessageFlags.Ephemeral });
  }

  async showModal(modal: object): Promise<void> {
    await this.#callback(Response.Modal, modal);
    this.#acknowledged = true;
  }

  async reply(post: PagedPost): Promise<void> {
    if (!this.#acknowledged && !(await this.deferUpdate())) return;
    const { application_id, token } = this.#interaction;
    if (this.#replacing) {
      this.#replacing = false;
      await this.#api.call("patch", Routes.webhookMessage(application_id, token), { ...payloadOf(post), auth: false });
    } else {
      const payload = payloadOf(post, MessageFlags.Ephemeral);
      await this.#api.call("post", Routes.webhook(application_id, token), { ...payload, auth: false });
    }
  }

  /** False only if another replica was first. A late or lost acknowledgement does not cancel the person's request. */
  async #acknowledge(type: Response, data?: object): Promise<boolean> {
    this.#acknowledged = true;
    try {
      await this.#callback(type, data);
    } catch (error) {
      if (answered(error, Code.InteractionHasAlreadyBeenAcknowledged)) return false;
      this.#log.warn(problemOf(error), "Could not acknowledge a Discord interaction");
    }
    return true;
  }

  #callback(type: Response, data?: object): Promise<unknown> {
    const { id, token } = this.#interaction;
    return this.#api.call("post", Routes.interactionCallback(id, token), { body: { type, data }, auth: false });
  }
}

/** Whether the interaction comes from a message that only its user sees. */
const isEphemeral = ({ message }: APIInteraction): boolean => Boolean((message?.flags ?? 0) & MessageFlags.Ephemeral);
