export const PERMISSIONS = {
  ViewChannel: 1n << 10n,
  SendMessages: 1n << 11n,
  AttachFiles: 1n << 15n,
  ReadMessageHistory: 1n << 16n,
  CreatePublicThreads: 1n << 35n,
  SendMessagesInThreads: 1n << 38n,
};
export const TYPES = { text: 0, dm: 1, voice: 2, announcement: 5, thread: 11, privateThread: 12, forum: 15 };
export const EPHEMERAL = 64;

/** An error of Discord's API. */
export class Refusal extends Error {
  constructor(status, code, message) {
    super(message);
    Object.assign(this, { status, code });
  }

  /** A careful client never provokes these. */
  get misuse() {
    return [0, 50006, 50008, 50024, 50035].includes(this.code) && this.status !== 401;
  }
}

export function refuse(status, code, message): never {
  throw new Refusal(status, code, message);
}

export function demand(holds, what) {
  if (!holds) refuse(400, 50035, `Invalid Form Body: ${what}`);
}

export const fits = (text, least, most) =>
  typeof text === "string" && text.isWellFormed() && text.trim().length >= least && [...text].length <= most;

const distinct = (values) => new Set(values).size === values.length;

export const buttonsOf = (message) => (message.components ?? []).flatMap((row) => row.components ?? []);

export function checkMessage({ content, components, attachments }) {
  if (!content.trim() && !components.length && !attachments.length) refuse(400, 50006, "Cannot send an empty message");
  demand(fits(content, 0, 2000), "content");
  demand(components.length <= 5, "rows");
  for (const row of components) demand(row.type === 1 && row.components.length && row.components.length <= 5, "row");
  const buttons = buttonsOf({ components });
  for (const button of buttons) demand(fits(button.label, 1, 80) && fits(button.custom_id, 1, 100), "button");
  demand(distinct(buttons.map((button) => button.custom_id)), "custom_id is repeated");
  demand(distinct(buttons.map((button) => button.id).filter(Boolean)), "id is repeated");
}

export function checkModal({ title, custom_id, components }) {
  demand(fits(title, 1, 45) && fits(custom_id, 1, 100), "modal");
  demand(components.length >= 1 && components.length <= 5, "modal size");
  demand(distinct(components.map(({ component }) => component.custom_id)), "custom_id is repeated");
  for (const { type, label, description, component } of components) {
    demand(type === 18 && fits(label, 1, 45) && fits(description ?? "", 0, 100), "label");
    demand(fits(component.custom_id, 1, 100) && fits(component.placeholder ?? "", 0, 100), "input");
    if (component.type === 3) checkSelect(component);
    else demand(component.type === 4 && fits(component.value ?? "", 0, component.max_length ?? 4000), "text input");
  }
}

function checkSelect({ options, min_values = 1, max_values = 1, required = true }) {
  demand(options.length >= 1 && options.length <= 25, "options");
  for (const option of options) demand(fits(option.label, 1, 100) && fits(option.value, 1, 100), "option");
  demand(distinct(options.map((option) => option.value)), "an option is repeated");
  demand(min_values >= Number(required) && max_values >= Math.max(1, min_values), "select bounds");
  demand(max_values <= options.length && options.filter((option) => option.default).length <= max_values, "select");
}

export function checkCommands(commands) {
  demand(commands.length <= 100 && distinct(commands.map(({ name }) => name)), "commands");
  for (const { name, description } of commands) {
    demand(/^[-_a-z0-9]{1,32}$/.test(name) && fits(description, 1, 100), "command");
  }
}

/** Without `allowed_mentions`, Discord notifies everyone whom the text names or replies to. Those listed are meant. */
export function wouldPing({ content = "", allowed_mentions: allowed, message_reference }) {
  const parses = (kind) => !allowed || allowed.parse?.includes(kind);
  return Boolean(
    (/@(everyone|here)/.test(content) && parses("everyone")) ||
      (/<@&\d+>/.test(content) && parses("roles")) ||
      (/<@!?\d+>/.test(content) && parses("users")) ||
      (message_reference && (!allowed || allowed.replied_user)),
  );
}
