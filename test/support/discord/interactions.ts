import { until } from "../until.ts";
import { buttonsOf, checkModal, demand, EPHEMERAL, refuse } from "./rules.ts";
import { snowflake } from "./world.ts";

/** Clicks, slash commands and modals. Each is `{ acknowledged, modal, replies }`, which fill as the bot answers. */
export class Interactions {
  #byToken = new Map();
  #world;

  constructor(world) {
    this.#world = world;
  }

  routes = {
    "POST /interactions/:id/:token/callback": ([, token], body) => this.#acknowledge(this.#byToken.get(token), body),
    "POST /webhooks/:id/:token": ([, token], body) => this.#reply(this.#acknowledged(token), body),
    "PATCH /webhooks/:id/:token/messages/@original": ([, token], body) => {
      const interaction = this.#acknowledged(token);
      if (interaction.acknowledged === 5)
        return this.#reply(interaction, { ...body, flags: body.flags | interaction.flags });
      return this.#reply(interaction, { ...body, flags: interaction.message.flags }, interaction.message);
    },
  };

  press(message, label, as) {
    const button = buttonsOf(message).find((candidate) => candidate.label === label);
    if (!button) throw new Error(`The message has no button "${label}"`);
    return this.#open(3, message.channel_id, as, { component_type: 2, custom_id: button.custom_id }, message);
  }

  slash(name, channel, as) {
    return this.#open(2, channel, as, { id: snowflake(), type: 1, name });
  }

  /** Submits an interaction's modal with values by field label; other fields keep what they show. */
  submit({ modal, message, as }, values) {
    const components = modal.components.map(({ label, component: { type, custom_id, options, value } }) => {
      const given = values[label];
      if (!options) return { type: 18, component: { type, custom_id, value: String(given ?? value ?? "") } };
      const names = (option) => [option.label, { Yes: "true", No: "false" }[option.label]];
      const picked = options.filter((option) =>
        given === undefined ? option.default : [given].flat().some((name) => names(option).includes(name)),
      );
      return { type: 18, component: { type, custom_id, values: picked.map((option) => option.value) } };
    });
    return this.#open(5, message.channel_id, as, { custom_id: modal.custom_id, components }, message);
  }

  async fill(message, label, values, as) {
    const press = this.press(message, label, as);
    await until("a modal or a note", () => press.modal ?? press.replies[0]);
    if (!press.modal) return [press.replies[0].content];
    const submission = this.submit(press, values);
    const reply = await until("an answer to the modal", () => submission.replies[0]);
    if (buttonsOf(reply).some((button) => button.label === "Next")) return this.fill(reply, "Next", values, as);
    return [...reply.content.matchAll(/^- \*\*.*?\*\*: (.*)$/gm)].map(([, error]) => error);
  }

  #open(type, channelId, as, data, message?) {
    const world = this.#world;
    const { channel } = world.room(channelId);
    const id = snowflake();
    const interaction = { as, type, message, channelId, at: Date.now(), replies: [] };
    this.#byToken.set(`token${id}`, interaction);
    const member = { roles: [], user: world.user(as), ...world.member(as), permissions: world.permissions };
    world.gateway.dispatch("INTERACTION_CREATE", {
      ...{ id, type, data, message, channel, channel_id: channelId, token: `token${id}`, application_id: world.botId },
      ...{ app_permissions: world.permissions, entitlements: [], authorizing_integration_owners: {}, version: 1 },
      ...(channel.guild_id ? { guild_id: channel.guild_id, member } : { user: member.user }),
    });
    return interaction;
  }

  #acknowledge(interaction, { type, data, uploads }) {
    if (interaction.acknowledged) refuse(400, 40060, "Interaction has already been acknowledged");
    if (Date.now() - interaction.at > 3000) refuse(404, 10062, "Unknown interaction");
    demand(!(type === 9 && interaction.type === 5) && !([6, 7].includes(type) && !interaction.message), "callback");
    if (type === 9) checkModal(data);
    if (type === 4) this.#reply(interaction, { ...data, uploads });
    Object.assign(interaction, { acknowledged: type, flags: data?.flags, modal: type === 9 ? data : undefined });
  }

  #acknowledged(token) {
    const interaction = this.#byToken.get(token);
    return interaction?.acknowledged ? interaction : refuse(404, 10015, "Unknown Webhook");
  }

  #reply(interaction, body, replaced?) {
    const world = this.#world;
    const fields = world.written(body, replaced);
    if (!(fields.flags & EPHEMERAL)) {
      return replaced
        ? Object.assign(replaced, fields)
        : world.store(world.room(interaction.channelId), world.botId, fields);
    }
    const message_reference = interaction.message && { message_id: interaction.message.id };
    const reply = {
      id: snowflake(),
      channel_id: interaction.channelId,
      author: world.user(world.botId),
      type: 19,
      message_reference,
      ...replaced,
      ...fields,
    };
    interaction.replies.push(reply);
    world.privateNotes.push({ to: interaction.as, text: reply.content });
    return reply;
  }
}
