// The `remember` tool.

import { z } from "zod";
import { optionalText, requiredText } from "../../lib/arguments.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { lengthOf, oneLine, shownName } from "../../lib/text.ts";
import { type Host, requirePerson, type Scope, type Tool, tool } from "../../port/index.ts";
import { NOTES } from "./phrases.ts";
import { NoteList, type NoteScope, saveZone } from "./store.ts";
import { TITLES } from "./title-phrases.ts";

/** Small, since every note goes into every prompt. The buttons of a person's notes also fit one message. */
const LIMITS = { channel: { notes: 50, chars: 8000 }, person: { notes: 20, chars: 3000 } };

const parameters = z.object({
  note: requiredText(500).overwrite(oneLine),
  scope: optionalText(20).meta({ enum: ["channel", "person"] }),
  timezone: optionalText(100).describe("IANA, if they tell theirs"),
});
type Args = z.output<typeof parameters>;

export const remember = (host: Host): Tool =>
  tool({
    name: "remember",
    title: TITLES.remember(),
    mainArgument: "note",
    description:
      "Keep in mind, so as not to forget it, a short, lasting fact or preference of this channel or this person.",
    parameters,
    rareArguments: ["scope", "timezone"],
    policy: "allow",
    trusted: true,
    // A note reaches every later thread, so text from outside must not be able to plant one unseen.
    asksIfTainted: true,
    async preview(args, scope) {
      const { noteScope } = await checkNote(host, args, scope);
      const name = shownName(scope.person.name);
      return noteScope === "person" ? NOTES.toPerson({ name }) : NOTES.toChannel();
    },
    async run(args, context) {
      const { noteScope, zone } = await checkNote(host, args, context);
      const sources = await context.sources({ leavesPlace: noteScope === "person" });
      await new NoteList(host, noteScope, context).add(args.note, sources);
      if (zone) await saveZone(host, context.place.platform, context.person.id, zone);
      return { saved: true, for: noteScope, command: "`notes` lists or forgets it" };
    },
  });

/** Rejects if the note cannot be kept. */
async function checkNote(host: Host, args: Args, scope: Scope): Promise<{ noteScope: NoteScope; zone?: string }> {
  const noteScope = chooseScope(args, scope);
  const limit = LIMITS[noteScope];
  const kept = await new NoteList(host, noteScope, scope).load();
  const texts = [...new Set([...kept.map(({ text }) => text), args.note])];
  if (texts.length > limit.notes || lengthOf(texts) > limit.chars) {
    const cause = `A ${noteScope} keeps ${limit.notes} notes, of ${limit.chars} characters in all, and this list is full.`;
    throw new ThreadlingError("notes-full", cause, "People can say `notes` to forget some.");
  }
  return { noteScope, zone: noteScope === "person" ? args.timezone && canonicalZone(args.timezone) : undefined };
}

function chooseScope(args: Args, scope: Scope): NoteScope {
  // A time zone makes the note personal, unless the model only echoes the zone from its prompt.
  const isEcho = args.scope && args.timezone === scope.person.timezone;
  const wanted = args.timezone && !isEcho ? "person" : (args.scope?.toLowerCase() ?? "channel");
  if (wanted === "channel") return wanted;
  if (wanted !== "person")
    throw new ThreadlingError("arguments", "`scope` is not known.", 'Give "channel" or "person".');
  requirePerson(scope, "A personal note belongs to a person");
  if (!scope.steered) return wanted;
  const cause = "Someone else has written in what I have read here, so I cannot tell whose note this is.";
  const remedy = scope.place.direct ? "Say `reset`, then ask again." : "Ask for it in a DM.";
  throw new ThreadlingError("not-alone", cause, remedy);
}

function canonicalZone(timeZone: string): string {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    const remedy = "Give an IANA name, such as Europe/Berlin.";
    throw new ThreadlingError("arguments", "`timezone` is not a time zone.", remedy);
  }
}
