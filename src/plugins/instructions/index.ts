// A channel's own addition to the prompt, which is set in chat.
import { AUTOMATION } from "../../lib/automation-phrases.ts";
import { joined, sentences } from "../../lib/language.ts";
import { quote, shownName } from "../../lib/text.ts";
import {
  automationCommand,
  type Host,
  type ListedAutomation,
  type Place,
  type Plugin,
  type Sourced,
  UNKNOWN_AUTHOR,
} from "../../port/index.ts";
import { SAY } from "./phrases.ts";
import { automationOf, loadInstructions, rows } from "./store.ts";
import { instructionsSet } from "./tool.ts";

export default (host: Host): Plugin => ({
  name: "instructions",
  tools: [instructionsSet(host)],
  // `prompt` and `context` are read once for a thread, but a change must also reach existing threads and DMs.
  instructions: ({ place }) => loadPrompt(host, place),
  commands: [automationCommand(host, { word: "instructions", phrases: SAY, list: (place) => loadEntry(host, place) })],
  automations: async () => (await rows(host).list()).map((row) => automationOf(host, row)),
});

async function loadPrompt(host: Host, place: Place): Promise<Sourced | string> {
  const row = await loadInstructions(host, place);
  if (!row || row.value.paused) return "";
  return {
    text: `Follow this channel's instructions in every answer:\n${row.value.text}`,
    sources: [{ author: row.owner?.id ?? UNKNOWN_AUTHOR }, ...(row.madeFrom?.sources ?? [])],
  };
}

async function loadEntry(host: Host, place: Place): Promise<ListedAutomation[]> {
  const row = await loadInstructions(host, place);
  if (!row) return [];
  const { id, text, authorName, paused } = row.value;
  const about = [
    SAY.setBy({ name: shownName(authorName) }),
    paused && AUTOMATION.statePaused({ why: AUTOMATION.onRequest() }),
  ].map((text) => text && AUTOMATION.sentence({ text }));
  const entry = joined([sentences(...about), quote(text)], "\n");
  return [{ ...automationOf(host, row), key: id, text: entry, title: SAY.title(), refusal: SAY.adminsOnly() }];
}
