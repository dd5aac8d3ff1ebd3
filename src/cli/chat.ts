import { join } from "node:path";
import type { Model } from "../agent/model.ts";
import { startApp } from "../app.ts";
import { readWaitAction } from "../bot/waits/index.ts";
import type { Settings } from "../config/settings.ts";
import { createLog } from "../lib/pino-log.ts";
import { withoutBuiltinKeys } from "../loader/options.ts";
import { botSettingsIn } from "../loader/settings.ts";
import { Terminal } from "../platforms/terminal/index.ts";
import { type Input, Screen } from "../platforms/terminal/screen.ts";
import { type BotState, Session } from "../platforms/terminal/session.ts";
import { openStore } from "../store/open.ts";
import { nextMessages } from "../store/outbox.ts";
import type { Db } from "../store/schema.ts";
import { threadsAtWork } from "../store/threads.ts";
import { getWait, waitsOf } from "../store/waits.ts";
import type { Lifetime } from "./lifetime.ts";

const KEYS = "`help` lists commands and `reset` starts afresh. Ctrl-C stops a task, or else leaves.";

interface ChatOptions {
  model?: Model;
  input?: Input;
  /** Lines that are typed for the person. */
  script?: string[];
}

export async function chat(folder: string | undefined, lifetime: Lifetime): Promise<void> {
  await openChat(botSettingsIn(folder), lifetime);
}

/**
 * The whole bot with the terminal as its platform, and a store of its own, so that it can run beside `run`.
 * `unused`: there was no terminal, and the input ended without a word.
 */
export async function openChat(
  settings: Settings,
  lifetime: Lifetime,
  { model, input = process.stdin, script }: ChatOptions = {},
): Promise<{ unused: boolean }> {
  const screen = new Screen(input, process.stdout);
  screen.onInterrupt(() => void lifetime.interrupt());
  const log = await createLog(
    { ...settings, logLevel: settings.logLevel === "info" ? "warn" : settings.logLevel },
    { isTTY: true, write: (line) => screen.print(line.trimEnd(), process.stderr) },
  );
  lifetime.watch(log);
  if (screen.attended) screen.print(`Threadling, with the model ${settings.model.id}.\n${KEYS}\n`);

  const terminal = new Terminal(screen, join(settings.dataDir, "chat"));
  const location = { file: join(settings.dataDir, "chat.db") };
  const own = { ...withoutBuiltinKeys(settings), databaseUrl: undefined, slack: undefined, discord: undefined };
  try {
    // Opening a store writes to it, so this read-only handle is opened before the bot starts.
    const store = await openStore(location);
    const app = await startApp(own, { log, platforms: [terminal], location, model, serve: "sign-in" });
    const botState = botStateOf(store.db);
    const session = new Session(terminal, botState, script);
    lifetime.onInterrupt = () => session.interrupt();
    await Promise.race([session.converse(), lifetime.ended]);
    const unused = !screen.attended && !session.heard && !lifetime.ending;
    if (!lifetime.ending) lifetime.end();
    // Nobody is left to fill in a form.
    await app.stop((await botState.activity()) === "asking" ? 0 : undefined);
    return { unused };
  } finally {
    screen.close();
  }
}

function botStateOf(db: Db): BotState {
  async function isAsking(thread: string): Promise<boolean> {
    const open = (await waitsOf(db, thread)).some(({ kind, answer }) => kind === "form" && !answer);
    return open && !(await nextMessages(db, thread))[0];
  }
  return {
    async activity() {
      const threads = await threadsAtWork(db);
      if (!threads.length) return "idle";
      return (await Promise.all(threads.map(isAsking))).every(Boolean) ? "asking" : "working";
    },
    async awaits(action) {
      const wait = await getWait(db, readWaitAction(action)?.id ?? "");
      return wait !== undefined && !wait.answer;
    },
  };
}
