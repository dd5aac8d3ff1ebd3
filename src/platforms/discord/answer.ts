import {
  type APIInteraction,
  RESTJSONErrorCodes as Code,
  MessageFlags,
  InteractionResponseType as Response,
  Routes,
} from "discord.js";
import { explain } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { type Api, answered } from "./api.ts";
import { type PagedPost, payloadOf } from "./payload.ts";

/** The answer to one interaction: an acknowledgement, due in three seconds, then replies that only its author sees. */
export class Answer {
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

  /** Each acknowledgement is false if another process was first. This one shows nothing. */
  silently(): Promise<boolean> {
    return this.#acknowledge(Response.DeferredMessageUpdate);
  }

  /** Promises a reply. */
  later(): Promise<boolean> {
    this.#replacing = true;
    if (isPrivate(this.#interaction)) return this.silently();
    return this.#acknowledge(Response.DeferredChannelMessageWithSource, { flags: MessageFlags.Ephemeral });
  }

  async withModal(modal: object): Promise<void> {
    await this.#callback(Response.Modal, modal);
    this.#acknowledged = true;
  }

  async reply(post: PagedPost): Promise<void> {
    if (!this.#acknowledged && !(await this.silently())) return;
    const { application_id, token } = this.#interaction;
    if (this.#replacing) {
      this.#replacing = false;
      await this.#api.call("patch", Routes.webhookMessage(application_id, token), { ...payloadOf(post), auth: false });
    } else {
      const payload = payloadOf(post, MessageFlags.Ephemeral);
      await this.#api.call("post", Routes.webhook(application_id, token), { ...payload, auth: false });
    }
  }

  /** What the person asked for is done even if the acknowledgement was late or lost. */
  async #acknowledge(type: Response, data?: object): Promise<boolean> {
    this.#acknowledged = true;
    try {
      await this.#callback(type, data);
    } catch (error) {
      if (answered(error, Code.InteractionHasAlreadyBeenAcknowledged)) return false;
      this.#log.warn({ problem: explain(error) }, "Could not acknowledge a Discord interaction");
    }
    return true;
  }

  #callback(type: Response, data?: object): Promise<unknown> {
    const { id, token } = this.#interaction;
    return this.#api.call("post", Routes.interactionCallback(id, token), { body: { type, data }, auth: false });
  }
}

/** It comes from a message that only its author sees. */
export const isPrivate = ({ message }: APIInteraction): boolean =>
  Boolean((message?.flags ?? 0) & MessageFlags.Ephemeral);
