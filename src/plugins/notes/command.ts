// The `notes` command, which lists a channel's notes and the asker's own, each with a button to forget it.

import { joined } from "../../lib/language.ts";
import { type Item, listing } from "../../lib/listing.ts";
import { code, literal, quote, shownName } from "../../lib/text.ts";
import { shownDay } from "../../lib/time.ts";
import type { Command, CommandContext, Host, Post, Text } from "../../port/index.ts";
import { NOTES } from "./phrases.ts";
import { deleteZone, loadZone, NoteList } from "./store.ts";

/** Begins the value of each button that acts on the presser's personal notes. */
const OWN = "own:";

export const notesCommand = (host: Host): Command => ({
  word: "notes",
  summary: NOTES.summary(),
  async run(context) {
    const { language } = context;
    const [kept, own] = await Promise.all([new NoteList(host, "channel", context).load(), listPersonal(host, context)]);
    if (!kept.length) return own.length ? own : NOTES.none();
    const items = kept.map(({ id, text, authorName, at }) => ({
      text: `${literal(text)} (${shownName(authorName)}, ${language.say(shownDay(at))})`,
      buttons: [{ action: `notes:${id}`, label: language.say(NOTES.forget()) }],
    }));
    return [...listing(language.say(NOTES.heading()), items), ...own];
  },
  async click(context, value) {
    if (value.startsWith(OWN)) return clickPersonal(host, context, value.slice(OWN.length));
    const note = await new NoteList(host, "channel", context).remove(value);
    return note ? joined([NOTES.forgottenHere(), quote(note.text)], "\n") : NOTES.gone();
  },
});

async function loadPersonalItems(host: Host, context: CommandContext): Promise<Item[]> {
  const { language } = context;
  const label = language.say(NOTES.forgetMine());
  const forget = (id: string): Item["buttons"] => [{ action: `notes:${OWN}${id}`, label }];
  const zone = await loadZone(host, context.place.platform, context.person.id);
  const kept = await new NoteList(host, "person", context).load();
  return [
    ...kept.map(({ id, text, at }) => ({
      text: `${literal(text)} (${language.say(shownDay(at))})`,
      buttons: forget(id),
    })),
    ...(zone ? [{ text: language.say(NOTES.zone({ zone: code(zone) })), buttons: forget("zone") }] : []),
  ];
}

/** Outside a DM others can see the list, so it shows no personal notes, only buttons that act for the presser. */
async function listPersonal(host: Host, context: CommandContext): Promise<Post[]> {
  const { language } = context;
  const items = await loadPersonalItems(host, context);
  if (!items.length) return [];
  if (context.place.direct) return listing(language.say(NOTES.personalHeading()), items);
  const forgetButtons = listing("", items).flatMap(({ buttons }) => buttons);
  const buttons = [{ action: `notes:${OWN}show`, label: language.say(NOTES.showMine()) }, ...forgetButtons];
  return [{ text: language.say(NOTES.hasPersonal()), buttons }];
}

async function clickPersonal(host: Host, context: CommandContext, value: string): Promise<Text> {
  if (value === "show") {
    const lines = (await loadPersonalItems(host, context)).map(({ text }, index) => `**${index + 1}.** ${text}`);
    return lines.join("\n\n") || NOTES.noPersonal();
  }
  if (value === "zone") {
    await deleteZone(host, context.place.platform, context.person.id);
    return NOTES.zoneForgotten();
  }
  const note = await new NoteList(host, "person", context).remove(value);
  return note ? joined([NOTES.forgotten(), quote(note.text)], "\n") : NOTES.notYours();
}
