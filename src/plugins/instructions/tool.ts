// The `instructions_set` tool.
import { z } from "zod";
import { optionalText } from "../../lib/arguments.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { joined, sentences } from "../../lib/language.ts";
import { clip, code, oneLine, shownName } from "../../lib/text.ts";
import { type Host, type Person, requirePerson, type Scope, type Tool, tool } from "../../port/index.ts";
import { SAY } from "./phrases.ts";
import { loadInstructions, rows, type Stored, saveInstructions } from "./store.ts";
import { TITLES } from "./title-phrases.ts";

/** Small, since the text goes into every request of the channel. */
const TEXT_CHARS = 4000;

export const instructionsSet = (host: Host): Tool =>
  tool({
    name: "instructions_set",
    title: TITLES.instructionsSet(),
    description: "Set the standing instructions for how you always behave and answer in this channel, from now on.",
    parameters: z.object({
      text: optionalText(TEXT_CHARS)
        .unwrap()
        .describe('All of them, since it replaces the earlier ones. "" deletes them'),
    }),
    group: { name: "instructions", summary: "set or delete this channel's standing instructions for you" },
    trusted: true,
    alwaysAsks: true,
    adminApproves: true,
    async preview({ text }, scope) {
      const { current } = await checkChange(host, text, scope);
      if (!current) return SAY.sets();
      const name = shownName(current.value.authorName);
      const opening = text ? sentences(SAY.sets(), SAY.replaces({ name })) : SAY.clears({ name });
      return joined([opening, code(clip(oneLine(current.value.text), 200))]);
    },
    async run({ text }, context) {
      const { author, current } = await checkChange(host, text, context);
      if (text) await saveInstructions(host, context.place, { text, author, sources: await context.sources() });
      else if (current) await rows(host).delete(current.key);
      return text ? { saved: true, command: "`instructions` shows, pauses or deletes them" } : { deleted: true };
    },
  });

/** Rejects if the change cannot be made. */
async function checkChange(
  host: Host,
  text: string | undefined,
  scope: Scope,
): Promise<{ author: Person; current?: Stored }> {
  const author = requirePerson(scope, "A channel's instructions have an author");
  if (scope.place.private) {
    const cause = "Instructions are the whole channel's, and this thread is private.";
    throw new ThreadlingError("automation", cause, "Ask for them in the channel.");
  }
  const current = await loadInstructions(host, scope.place);
  if (text || current) return { author, current };
  throw new ThreadlingError("automation", "This channel has no instructions to delete.", "Give `text` to set some.");
}
