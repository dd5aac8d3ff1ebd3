// The words that cost no model request: the bot's own, and its plug-ins'.

import { z } from "zod";
import { ruleFor } from "../agent/rules.ts";
import type { Place } from "../agent/scope.ts";
import { openToolkit } from "../agent/toolkit.ts";
import { languageAt } from "../config/languages.ts";
import type { Settings } from "../config/settings.ts";
import { explain, problemOf } from "../lib/errors.ts";
import { LIMITS, SECOND } from "../lib/limits.ts";
import type { Log } from "../lib/log.ts";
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
import type { Agents } from "./agents.ts";
import { senderOf, usageReport } from "./budget.ts";
import { assertCommands } from "./host/validate.ts";
import { submit, type Wake } from "./inbox/input.ts";
import { kindOf } from "./waits/index.ts";

const IDLE = "Nothing is running here.";
const DONE = "Done.";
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

function postsIn(answer: unknown): Post[] {
  if (!answer || typeof answer === "string") return [{ text: String(answer || DONE) }];
  const { data, error } = posts.safeParse([answer].flat());
  if (data) return data;
  throw new Error(`It must give Markdown or a list of { text, buttons }. ${z.prettifyError(error)}`);
}

export class Commands {
  readonly #plugins: readonly Plugin[];
  readonly #deps: Dependencies;
  readonly #own: Command[];
  list: Command[] = [];

  constructor(plugins: readonly Plugin[], deps: Dependencies) {
    this.#plugins = plugins;
    this.#deps = deps;
    this.#own = [
      { word: "help", summary: "What I can do", run: () => this.help() },
      { word: "stop", summary: "Cancel what I am doing in this thread", run: (at) => this.#halt("stop", at) },
      { word: "reset", summary: "Start this conversation afresh", run: (at) => this.#halt("reset", at) },
      { word: "status", summary: "What I am doing or waiting for here", run: ({ place }) => this.#status(place) },
      { word: "tools", summary: "The tools here, and which need approval", run: (at) => this.#tools(at) },
      { word: "usage", summary: "Today's tokens, cost and budgets", run: (at) => this.usage(at) },
    ];
    this.refresh();
  }

  /** Reads the plug-ins' commands again. If one is wrong, it throws and keeps the list as it was. */
  refresh(): void {
    const added = this.#plugins.flatMap((plugin) => plugin.commands ?? []);
    assertCommands(added);
    this.list = [...this.#own, ...added];
  }

  has(word: string): boolean {
    return this.#find(word) !== undefined;
  }

  /** Never rejects: a command that fails says so. */
  async run(word: string, at: At): Promise<Post[]> {
    const command = this.#find(word);
    if (!command) return [{ text: "I know no such command. `help` lists them; for a task, mention me." }];
    const answer = await this.#guarded(word, async () => postsIn(await command.run(this.#contextOf(at))));
    return typeof answer === "string" ? [{ text: answer }] : answer;
  }

  /** A button whose action is `WORD:VALUE`. */
  async click(action: string, at: At): Promise<string> {
    const [word = ""] = action.split(":");
    const command = this.#find(word);
    if (!command?.click) {
      this.#deps.log.warn({ action }, "A button's action is not WORD:VALUE for a command that has a click");
      return "This button no longer works.";
    }
    return this.#guarded(word, async () =>
      String((await command.click?.(this.#contextOf(at), action.slice(word.length + 1))) || DONE),
    );
  }

  /** The Stop button. Resolves with a note only if there was nothing to stop. */
  async stop(context: At): Promise<string | undefined> {
    return (await this.#halt("stop", context)) === IDLE ? IDLE : undefined;
  }

  help(): string {
    return [
      "Mention me with a task, or send me a DM. I work on it in the thread with my tools, ask when I need something, " +
        "and wait for approval before risky steps. Reply in the thread to follow up or steer, and attach files as you like.",
      "",
      "These words, on their own, cost no model request:",
      ...this.list.map(({ word, summary }) => `- \`${word}\`: ${summary}`),
    ].join("\n");
  }

  async usage({ place, person }: At): Promise<string> {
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
  async #guarded<T>(word: string, work: () => Promise<T>): Promise<T | string> {
    try {
      const answer = await within(LIMITS.commandMs, work());
      if (answer === undefined) throw new Error(`It gave no answer in ${LIMITS.commandMs / SECOND} seconds.`);
      return answer;
    } catch (error) {
      const problem = mask(explain(error), this.#deps.settings.secrets);
      this.#deps.log.warn({ command: word, ...problemOf(error), problem }, "A command failed");
      return `⚠ ${code(word)} failed. ${literal(clip(problem, 500))}`;
    }
  }

  async #threadAt(place: Place): Promise<StoredThread | undefined> {
    return place.thread ? threadAt(this.#deps.db, place) : undefined;
  }

  /** For a slash command or a button. A typed `stop` or `reset` goes straight into the inbox. */
  async #halt(kind: "stop" | "reset", { place, person: by }: At): Promise<string> {
    const { db, wake } = this.#deps;
    if (!place.thread) return `Say \`${kind}\` in the thread that you mean.`;
    const thread = await this.#threadAt(place);
    if (!thread) return "I have no conversation here.";
    if (kind === "stop" && !(await isBusy(db, thread))) return IDLE;
    await submit(db, wake, thread, (trx) => addInput(trx, thread.id, { kind, by }));
    return kind === "stop" ? "Stopping." : "Starting afresh.";
  }

  async #status(place: Place): Promise<string> {
    const { db, agents } = this.#deps;
    const { modelId, maxSteps } = agents.at(place);
    const model = `Model: ${literal(modelId)}.`;
    const thread = await this.#threadAt(place);
    const task = thread && taskIn(thread.state);
    if (!task) return `${thread && (await isBusy(db, thread)) ? "About to start." : IDLE} ${model}`;

    const [wait] = await waitsOf(db, thread.id);
    const unread = (await unreadKinds(db, thread.id)).filter((kind) => kind !== "context" && kind !== "command");
    const owner = literal(task.starter?.name ?? task.source ?? "");
    const labels = (thread.session.agent.paused ?? []).map(({ label, ask }) =>
      ask ? "answers" : literal(clip(label, 100)),
    );
    const awaited = wait && (labels.slice(0, 3).join("; ") || kindOf(wait).waitsFor);
    return [
      wait ? `A task for ${owner} is waiting for ${awaited}.` : `Working on a task for ${owner}.`,
      `Steps: ${thread.session.agent.steps} of ${maxSteps}.`,
      ...(unread.length ? [`Messages still to read: ${unread.length}.`] : []),
      model,
    ].join(" ");
  }

  /** Each server's tools by policy, and the servers that are not available. */
  async #tools({ place, person }: At): Promise<string> {
    const agent = this.#deps.agents.at(place);
    const scope = scopeAt(this.#deps.settings.dataDir, place, person);
    const { tools, problems } = await openToolkit(agent, { scope, readText: async () => undefined });
    const groups = new Map<string, string[]>();
    for (const tool of tools) {
      const [server = "", ...name] = tool.id.split("/");
      const group = `${code(server)}, ${ruleFor(agent.rules, tool).policy === "ask" ? "with approval" : "unasked"}`;
      groups.set(group, [...(groups.get(group) ?? []), code(name.join("/"))]);
    }
    const lines = [...groups].map(([group, names]) => {
      const more = names.length > TOOLS_SHOWN ? ` and ${names.length - TOOLS_SHOWN} more` : "";
      return `- ${group}: ${names.slice(0, TOOLS_SHOWN).join(", ")}${more}`;
    });
    return ["Tools that I can run here:", ...lines, ...problems.map((problem) => `- ⚠ ${problem}`)].join("\n");
  }
}
