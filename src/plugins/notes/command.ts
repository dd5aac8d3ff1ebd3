// The `notes` command, which lists a channel's notes and the asker's own, each with a button to forget it.
import { type Item, listing } from "../../lib/listing.ts";
import { code, literal, quote, shownName } from "../../lib/text.ts";
import { dayOf } from "../../lib/time.ts";
import type { Command, CommandContext, Host, Post } from "../../port/index.ts";
import { deleteZone, loadZone, NoteList } from "./store.ts";

/** Begins the value of each button that acts on the presser's personal notes. */
const OWN = "own:";

export const notesCommand = (host: Host): Command => ({
  word: "notes",
  summary: "What I remember in this channel, and for you",
  async run(context) {
    const [kept, own] = await Promise.all([new NoteList(host, "channel", context).load(), listPersonal(host, context)]);
    if (!kept.length) return own.length ? own : "There are no notes here. Ask me to remember something.";
    const items = kept.map(({ id, text, authorName, at }) => ({
      text: `${literal(text)} (${shownName(authorName)}, ${dayOf(at)})`,
      buttons: [{ action: `notes:${id}`, label: "Forget" }],
    }));
    return [...listing("Notes that new threads here start with:", items), ...own];
  },
  async click(context, value) {
    if (value.startsWith(OWN)) return clickPersonal(host, context, value.slice(OWN.length));
    const note = await new NoteList(host, "channel", context).remove(value);
    return note ? `Forgotten, for new threads:\n${quote(note.text)}` : "That note is gone already.";
  },
});

async function loadPersonalItems(host: Host, context: CommandContext): Promise<Item[]> {
  const forget = (id: string): Item["buttons"] => [{ action: `notes:${OWN}${id}`, label: "Forget mine" }];
  const zone = await loadZone(host, context.place.platform, context.person.id);
  const kept = await new NoteList(host, "person", context).load();
  return [
    ...kept.map(({ id, text, at }) => ({ text: `${literal(text)} (${dayOf(at)})`, buttons: forget(id) })),
    ...(zone ? [{ text: `Time zone ${code(zone)}`, buttons: forget("zone") }] : []),
  ];
}

/** Outside a DM others may see the answer, so it holds only buttons, which act for whoever presses them. */
async function listPersonal(host: Host, context: CommandContext): Promise<Post[]> {
  const items = await loadPersonalItems(host, context);
  if (!items.length) return [];
  if (context.place.direct) return listing("Your personal notes, which follow you everywhere:", items);
  const forgetButtons = listing("", items).flatMap(({ buttons }) => buttons);
  const buttons = [{ action: `notes:${OWN}show`, label: "Show mine" }, ...forgetButtons];
  return [{ text: "You have personal notes. Only you can see or forget them.", buttons }];
}

async function clickPersonal(host: Host, context: CommandContext, value: string): Promise<string> {
  if (value === "show") {
    const lines = (await loadPersonalItems(host, context)).map(({ text }, index) => `**${index + 1}.** ${text}`);
    return lines.join("\n\n") || "You have no personal notes.";
  }
  if (value === "zone") {
    await deleteZone(host, context.place.platform, context.person.id);
    return "Your time zone is forgotten.";
  }
  const note = await new NoteList(host, "person", context).remove(value);
  return note ? `Forgotten:\n${quote(note.text)}` : "That note is not yours, or is gone already.";
}
