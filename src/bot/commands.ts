// Runs commands such as `status`, both built-in and from plug-ins. A command makes no model request.

import { z } from "zod";
import { ruleFor } from "../agent/rules.ts";
import type { Place } from "../agent/scope.ts";
import { openToolkit } from "../agent/toolkit.ts";
import { languageAt } from "../config/languages.ts";
import type { Settings } from "../config/settings.ts";
import { explain, explanation, problemOf, ThreadlingError } from "../lib/errors.ts";
import { joined, type Language, mapText, Phrase, sentences, type Text } from "../lib/language.ts";
import { LIMITS, SECOND } from "../lib/limits.ts";
import type { Log } from "../lib/log.ts";
import { COMMON } from "../lib/phrases.ts";
import { clip, code, literal, mask } from "../lib/text.ts";
import { within } from "../lib/time.ts";
import type { Command, CommandContext } from "../port/command.ts";
import type { Post } from "../port/platform.ts";
import type { Plugin } from "../port/plugin.ts";
import { addInput, isBusy, unreadKinds } from "../store/inbox.ts";
import { scopeAt } from "../store/place.ts";
import type { Db } from "../store/schema.ts";
import { taskIn } from "../store/shapes/thread.ts";
import { type StoredThread, threadAt } from "../store/threads.ts";
import { spentToday } from "../store/usage.ts";
import { waitsOf } from "../store/waits.ts";
import { type Agents, identityAt } from "./agents.ts";
import { senderOf, usageReport } from "./budget.ts";
import { COMMAND } from "./command-phrases.ts";
import { assertCommands } from "./host/validate.ts";
import { submit, type Wake } from "./inbox/input.ts";
import { kindOf } from "./waits/index.ts";

const IDLE = COMMAND.idle();
const TOOLS_SHOWN = 40;
interface Dependencies {
  db: Db;
  settings: Settings;
  agents: Agents;
  wake: Wake;
  log: Log;
}

type At = Omit<CommandContext, "language">;

const button = z.object({
  action: z.string().min(1).max(100),
  label: z.string().min(1).max(75),
  style: z.enum(["primary", "danger"]).optional(),
});
const posts = z.array(z.object({ text: z.string(), buttons: z.array(button).max(25).optional() }));

function postsIn(answer: unknown, language: Language): Post[] {
  if (!answer) return [{ text: language.say(COMMON.done()) }];
  if (typeof answer === "string" || answer instanceof Phrase) return [{ text: language.say(answer) }];
  const { data, error } = posts.safeParse([answer].flat());
  if (data) return data;
  throw new Error(`It must give Markdown or a list of { text, buttons }. ${z.prettifyError(error)}`);
}

/** The named agent that a trigger chose for the thread's task or its follow-ups, in place of the channel's agent. */
const agentNameIn = (thread: StoredThread | undefined): string | undefined =>
  thread && (taskIn(thread.state) ?? { agent: thread.session.openedBy }).agent;

export class Commands {
  readonly #plugins: readonly Plugin[];
  readonly #deps: Dependencies;
  readonly #own: Command[];
  list: Command[] = [];

  constructor(plugins: readonly Plugin[], deps: Dependencies) {
    this.#plugins = plugins;
    this.#deps = deps;
    this.#own = [
      { word: "help", summary: COMMAND.help(), run: () => this.help() },
      { word: "stop", summary: COMMAND.stop(), run: (at) => this.#halt("stop", at) },
      { word: "reset", summary: COMMAND.reset(), run: (at) => this.#halt("reset", at) },
      { word: "status", summary: COMMAND.status(), run: ({ place }) => this.#status(place) },
      { word: "tools", summary: COMMAND.tools(), run: (at) => this.#tools(at) },
      { word: "usage", summary: COMMAND.usage(), run: (at) => this.usage(at) },
    ];
    this.refresh();
  }

  /** Reads the plug-ins' commands again. If a command is invalid, throws and keeps the old list. */
  refresh(): void {
    const added = this.#plugins.flatMap((plugin) => plugin.commands ?? []);
    assertCommands(added);
    this.list = [...this.#own, ...added];
  }

  has(word: string): boolean {
    return this.#find(word) !== undefined;
  }

  /** Never rejects: a failed command resolves with a post that gives the error. */
  async run(word: string, at: At): Promise<Post[]> {
    const [command, context] = [this.#find(word), this.#contextOf(at)];
    const { language } = context;
    if (!command) return [{ text: language.say(COMMAND.noSuchCommand()) }];
    const answer = await this.#guarded(word, async () => postsIn(await command.run(context), language));
    return Array.isArray(answer) ? answer : [{ text: language.say(answer) }];
  }

  /** Handles the press of a command's button, whose action is `WORD:VALUE`. */
  async click(action: string, at: At): Promise<Text> {
    const [word = ""] = action.split(":");
    const command = this.#find(word);
    if (!command?.click) {
      this.#deps.log.warn({ action }, "A button's action is not WORD:VALUE for a command that has a click");
      return COMMAND.deadButton();
    }
    const context = this.#contextOf(at);
    return this.#guarded(word, async () => {
      const note = (await command.click?.(context, action.slice(word.length + 1))) || COMMON.done();
      return note instanceof Phrase ? context.language.say(note) : String(note);
    });
  }

  /** The Stop button. Resolves with a note only if there was nothing to stop. */
  async stop(at: At): Promise<Text | undefined> {
    return (await this.#halt("stop", at)) === IDLE ? IDLE : undefined;
  }

  help(): Phrase {
    const lines = this.list.map(({ word, summary }) => joined([`- \`${word}\`:`, summary]));
    return joined([COMMAND.intro(), joined([COMMAND.wordsIntro(), ...lines], "\n")], "\n\n");
  }

  async usage({ place, person }: At): Promise<Phrase> {
    const spent = await spentToday(this.#deps.db, senderOf(place, person.id));
    return usageReport(this.#deps.settings, place, spent);
  }

  #contextOf(at: At): CommandContext {
    return { ...at, language: languageAt(this.#deps.settings, at.place) };
  }

  #find(word: string): Command | undefined {
    return this.list.find((command) => command.word === word);
  }

  /** A plug-in that throws or hangs must not hold up the thread. */
  async #guarded<T>(word: string, work: () => Promise<T>): Promise<T | Phrase> {
    try {
      const answer = await within(LIMITS.commandMs, work());
      if (answer === undefined)
        throw new ThreadlingError("command", COMMAND.tooSlow({ seconds: LIMITS.commandMs / SECOND }), "");
      return answer;
    } catch (error) {
      const { secrets } = this.#deps.settings;
      const problem = mask(explain(error), secrets);
      this.#deps.log.warn({ command: word, ...problemOf(error), problem }, "A command failed");
      const why = mapText(explanation(error), (said) => literal(clip(mask(said, secrets), 500)));
      return joined(["⚠", COMMAND.failed({ word: code(word), why })]);
    }
  }

  async #threadAt(place: Place): Promise<StoredThread | undefined> {
    return place.thread ? threadAt(this.#deps.db, place) : undefined;
  }

  /** For a slash command or a button. A typed `stop` or `reset` goes straight into the inbox. */
  async #halt(kind: "stop" | "reset", { place, person: by }: At): Promise<Phrase> {
    const { db, wake } = this.#deps;
    if (!place.thread) return COMMAND.sayInThread({ word: code(kind) });
    const thread = await this.#threadAt(place);
    if (!thread) return COMMAND.noConversation();
    if (kind === "stop" && !(await isBusy(db, thread))) return IDLE;
    await submit(db, wake, thread, (trx) => addInput(trx, thread.id, { kind, by }));
    return kind === "stop" ? COMMAND.stopping() : COMMAND.resetting();
  }

  async #status(place: Place): Promise<Phrase> {
    const { db, agents } = this.#deps;
    const thread = await this.#threadAt(place);
    const { modelId, maxSteps } = agents.at(place, agentNameIn(thread));
    const model = COMMAND.model({ model: literal(modelId) });
    const task = thread && taskIn(thread.state);
    if (!task) return sentences(thread && (await isBusy(db, thread)) ? COMMAND.aboutToStart() : IDLE, model);

    const [wait] = await waitsOf(db, thread.id);
    const unread = (await unreadKinds(db, thread.id)).filter((kind) => kind !== "context" && kind !== "command");
    const owner = literal(task.starter?.name ?? task.source ?? "");
    const labels = (thread.session.agent.paused ?? []).map(({ label, ask }) =>
      ask ? COMMAND.answers() : literal(clip(label, 100)),
    );
    const awaited = wait && (labels.length ? joined(labels.slice(0, 3), "; ") : kindOf(wait).waitsFor);
    return sentences(
      awaited ? COMMAND.waiting({ name: owner, what: awaited }) : COMMAND.working({ name: owner }),
      COMMAND.steps({ steps: thread.session.agent.steps, limit: maxSteps }),
      unread.length > 0 && COMMAND.unread({ count: unread.length }),
      model,
    );
  }

  /** Each server's tools by policy, and the servers that are not available. */
  async #tools({ place, person, language }: CommandContext): Promise<Phrase> {
    const { agents, settings } = this.#deps;
    const agentName = agentNameIn(await this.#threadAt(place));
    const agent = agents.at(place, agentName);
    const scope = { ...scopeAt(settings.dataDir, place, person), ...identityAt(settings, place, agentName) };
    const { tools, problems } = await openToolkit(agent, { scope, readText: async () => undefined });
    const groups = new Map<string, string[]>();
    for (const tool of tools) {
      const [server = "", ...name] = tool.id.split("/");
      const policy = ruleFor(agent.rules, tool).policy === "ask" ? COMMAND.withApproval() : COMMAND.unasked();
      const group = `${code(server)}, ${language.say(policy)}`;
      groups.set(group, [...(groups.get(group) ?? []), code(name.join("/"))]);
    }
    const lines = [...groups].map(([group, names]) => {
      const more = names.length > TOOLS_SHOWN && COMMON.more({ count: names.length - TOOLS_SHOWN });
      return joined([`${group}: ${names.slice(0, TOOLS_SHOWN).join(", ")}`, more]);
    });
    return joined([COMMAND.toolList(), ...lines, ...problems.map((problem) => joined(["⚠", problem]))], "\n- ");
  }
}
