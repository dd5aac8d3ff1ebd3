import {
  type APIInteraction,
  type APIMessageComponentInteraction,
  type APIModalSubmitInteraction,
  type APIUser,
  InteractionType,
} from "discord.js";
import type { Form } from "../../agent/form.ts";
import type { Person, Place } from "../../agent/scope.ts";
import type { Click, FormEntries, Inbox } from "../../bot/platform.ts";
import { explain } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { within } from "../../util/time.ts";
import { failureNote } from "../common/failures.ts";
import { Answer, isPrivate } from "./answer.ts";
import type { Api, Cursors } from "./api.ts";
import { type Directory, placeIn } from "./directory.ts";
import { entriesOf, errorsText, modalOf, pageCount, pageOf } from "./modal.ts";
import { formPageOf, noteOf, type PagedPost } from "./payload.ts";
import type { People } from "./people.ts";

/** Together they leave time to acknowledge within Discord's three seconds. */
const CLAIM_MS = 700;
const FORM_MS = 1500;

interface Parts {
  api: Api;
  directory: Directory;
  people: People;
  cursors: Cursors;
  log: Log;
}

/** Buttons, forms and slash commands. Nothing is kept between two interactions, so any replica can take the next. */
export class Interactions {
  readonly #parts: Parts;
  readonly #inbox: Inbox;

  constructor(parts: Parts, inbox: Inbox) {
    this.#parts = parts;
    this.#inbox = inbox;
  }

  /** Never rejects. */
  async handle(interaction: APIInteraction): Promise<void> {
    const { api, cursors, log } = this.#parts;
    // If the store fails, the acknowledgement decides: Discord takes only one.
    const claimed = cursors.claim(`discord:interaction:${interaction.id}`).catch(() => true);
    if ((await within(CLAIM_MS, claimed)) === false) return;
    const answer = new Answer(api, log, interaction);
    try {
      if (interaction.type === InteractionType.MessageComponent) await this.#press(interaction, answer);
      if (interaction.type === InteractionType.ModalSubmit) await this.#submit(interaction, answer);
      if (interaction.type === InteractionType.ApplicationCommand) {
        await this.#command(interaction, interaction.data.name, answer);
      }
    } catch (error) {
      log.warn({ problem: explain(error) }, "A Discord interaction failed");
      await answer.reply(noteOf(failureNote(error))).catch(() => {});
    }
  }

  async #command(interaction: APIInteraction, word: string, answer: Answer): Promise<void> {
    if (!(await answer.later())) return;
    const { place, person } = await this.#origin(interaction);
    const posts = await this.#inbox.command(word, place, person);
    for (const post of posts.length > 0 ? posts : [{ text: "Done." }]) await answer.reply(post);
  }

  async #press(interaction: APIMessageComponentInteraction, answer: Answer): Promise<void> {
    const action = interaction.data.custom_id;
    const page = formPageOf(interaction.message, action);
    if (page !== undefined) return this.#open(interaction, page, answer);
    if (!(await answer.silently())) return;
    const message = isPrivate(interaction) ? undefined : interaction.message.id;
    const note = await this.#inbox.click({ ...(await this.#origin(interaction, message)), action });
    if (note) await answer.reply(noteOf(note));
  }

  /** A modal can only be the acknowledgement itself, so the form is read first. */
  async #open(interaction: APIMessageComponentInteraction, page: number, answer: Answer): Promise<void> {
    const action = interaction.data.custom_id;
    const click = this.#formClick(interaction);
    const opened = await within(
      FORM_MS,
      click.then((ready) => this.#inbox.openForm(ready)),
    );
    if (!opened) return answer.reply(leadingTo(page, action, "The form was slow to load.", "Try again"));
    if ("note" in opened) return answer.reply(noteOf(opened.note));
    if (page < pageCount(opened.form)) return answer.withModal(modalOf(opened.form, page, action));
    if (await answer.later()) await answer.reply(await this.#take(await click, opened.form, {}, page));
  }

  async #submit(interaction: APIModalSubmitInteraction, answer: Answer): Promise<void> {
    if (!(await answer.later())) return;
    const click = await this.#formClick(interaction);
    const opened = await this.#inbox.openForm(click);
    if ("note" in opened) return answer.reply(noteOf(opened.note));
    const { entries, page } = entriesOf(opened.form, interaction.data);
    await answer.reply(await this.#take(click, opened.form, entries, page));
  }

  /** Hands in one page and resolves with what comes next. One modal cannot open another, so a button does. */
  async #take(click: Click, form: Form, entries: FormEntries, page: number): Promise<PagedPost> {
    const last = page + 1 >= pageCount(form);
    const { errors = {}, note } = await this.#inbox.submitForm(click, entries, last);
    if (Object.keys(errors).length > 0) {
      const first = form.fields.findIndex(({ name }) => Object.hasOwn(errors, name));
      return leadingTo(first < 0 ? page : pageOf(first), click.action, errorsText(form, errors), "Correct");
    }
    if (last || note) return noteOf(note ?? "Sent.");
    return leadingTo(page + 1, click.action, `Page ${page + 1} of ${pageCount(form)} is saved.`, "Next");
  }

  /** A later page is opened from a private message, which refers to the one with the form's own button. */
  async #formClick(interaction: APIMessageComponentInteraction | APIModalSubmitInteraction): Promise<Click> {
    const { message, data } = interaction;
    const origin = isPrivate(interaction) ? message?.message_reference?.message_id : message?.id;
    return { ...(await this.#origin(interaction, origin)), action: data.custom_id };
  }

  async #origin(interaction: APIInteraction, message?: string): Promise<{ place: Place; person: Person }> {
    const { directory, people } = this.#parts;
    const { channel, guild_id, member, user } = interaction;
    const [where, person] = await Promise.all([
      directory.channelOf(channel?.id ?? "", guild_id),
      people.of(member?.user ?? (user as APIUser), guild_id, member),
    ]);
    return { place: placeIn(where, message), person };
  }
}

function leadingTo(page: number, action: string, text: string, label: string): PagedPost {
  return { text, page, buttons: [{ action, label, style: "primary", opensForm: true }] };
}
