// A command word that lists a channel's automations of one kind, each with its buttons. Experimental.
import type { Place } from "../agent/scope.ts";
import { AUTOMATION } from "../lib/automation-phrases.ts";
import { explanation, hasCode } from "../lib/errors.ts";
import type { Language, Text } from "../lib/language.ts";
import { type Item, listing } from "../lib/listing.ts";
import { code } from "../lib/text.ts";
import type { Automation } from "./automation.ts";
import type { Command, CommandContext } from "./command.ts";
import type { Host } from "./host.ts";

export interface ListedAutomation extends Pick<Automation, "paused" | "pause" | "resume" | "remove" | "runNow"> {
  /** Short, and without a colon. Posted buttons hold it. */
  key: string;
  /** Markdown: its entry in the list, and its name in the answer to a press. */
  text: Text;
  title: Text;
  /** The id of a person who may press its buttons, as admins may. If absent and no admins are listed, anyone may. */
  manager?: string;
  /** The answer to anyone else who presses a button. */
  refusal: Text;
}

interface AutomationWord {
  word: string;
  phrases: Record<"summary" | "heading" | "none" | "gone", () => Text>;
  list(place: Place): Promise<ListedAutomation[]>;
}

export function automationCommand(host: Host, { word, phrases, list }: AutomationWord): Command {
  function itemOf({ key, text, paused, runNow, remove }: ListedAutomation, language: Language): Item {
    const verbs = [paused ? "resume" : "pause", runNow && "run", remove && "delete"] as const;
    const buttons = verbs
      .filter((verb) => verb !== undefined)
      .map((verb) => ({
        action: `${word}:${verb}:${key}`,
        label: language.say(AUTOMATION[verb]()),
        ...(verb === "delete" && { style: "danger" as const }),
      }));
    return { text: language.say(text), buttons };
  }

  async function press({ person, place }: CommandContext, value: string): Promise<Text> {
    const [verb, key] = value.split(":");
    const found = (await list(place)).find((one) => one.key === key);
    if (!found) return phrases.gone();
    const { title, manager, pause, resume, runNow, remove } = found;
    const isManager = manager ? manager === person.id : !host.access.admins.length;
    if (!isManager && !host.isAdmin(person, place)) return found.refusal;

    const by = `${place.platform}:${person.id}`;
    if (verb === "pause")
      return (await pause(by)) ? AUTOMATION.paused({ title, word: code(word) }) : AUTOMATION.alreadyPaused({ title });
    if (verb === "resume") return ((await resume(by)) ? AUTOMATION.resumed : AUTOMATION.notPaused)({ title });
    if (verb === "run" && runNow) return runNow(by).then(() => AUTOMATION.starting({ title }));
    if (verb === "delete" && remove) return (await remove(by)) ? AUTOMATION.deleted({ title }) : phrases.gone();
    return AUTOMATION.staleButton();
  }

  return {
    word,
    summary: phrases.summary(),
    async run({ place, language }) {
      const items = (await list(place)).map((one) => itemOf(one, language));
      return items.length ? listing(language.say(phrases.heading()), items) : language.say(phrases.none());
    },
    async click(context, value) {
      const answer = await press(context, value).catch((error: unknown) => {
        if (hasCode(error, "automation")) return explanation(error);
        throw error;
      });
      return context.language.say(answer);
    },
  };
}
