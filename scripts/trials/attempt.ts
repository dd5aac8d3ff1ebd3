// One task, through a new bot with an empty store, on the Slack stand-in.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startApp } from "../../src/app.ts";
import { silentLog } from "../../src/lib/log.ts";
import { loadSettings } from "../../src/loader/settings.ts";
import { locationOf, openStore } from "../../src/store/open.ts";
import { startSlack } from "../../test/support/slack/index.ts";
import { until } from "../../test/support/until.ts";
import { postsElsewhere, storedWrites } from "./effects.ts";
import type { Task } from "./judge.ts";
import { startShop } from "./shop.ts";

/** Without `web`, `browser` and `shell`, since every approval is given unread. */
const BUILT_IN = ["files", "chat", "code"].map((builtin) => ({ builtin }));
const MAX_STEPS = 12;

/** `chosen` has the settings of the model. `onRequest` gets each request, with its reply or its error. */
export async function attempt(task: Task, chosen, { timeoutMs, signal, onRequest }) {
  const dir = mkdtempSync(join(tmpdir(), "threadling-trial-"));
  const cleanups = [() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 })];
  try {
    const [chat, shop] = await Promise.all([startSlack(), startShop()]);
    cleanups.push(chat.close, shop.close);
    const servers = task.tools === "shop" ? [{ name: "shop", url: shop.url }] : BUILT_IN;
    const knowledge = task.handbook && [writeHandbook(dir, task.handbook)];
    writeFileSync(join(dir, "agent.json"), JSON.stringify({ servers, knowledge, limits: { maxSteps: MAX_STEPS } }));
    const settings = { ...loadSettings({ cwd: dir, env: chat.env }), ...chosen };

    const { plugin, usages, calls } = observer(onRequest);
    const app = await startApp(settings, { log: silentLog, plugins: [plugin], serve: "sign-in" });
    cleanups.push(() => app.stop(0));
    const { db, close } = await openStore(locationOf(settings));
    cleanups.push(close);

    const deadline = AbortSignal.timeout(timeoutMs);
    function waitFor(probe) {
      const unlessEnded = () => {
        signal.throwIfAborted();
        deadline.throwIfAborted();
        return probe();
      };
      return until("the bot", unlessEnded, Number.POSITIVE_INFINITY);
    }
    const spot = { channel: chat.channels[0] };
    const wait = await converse(task, { chat, db, spot, waitFor }).catch((error) => {
      if (error !== deadline.reason) throw error;
      return { kind: "timeout" };
    });

    const history = await loadHistory(db);
    const shown = chat.shown(spot);
    const hasAsked = wait?.kind === "question";
    return {
      problem: wait && !hasAsked ? (PROBLEMS[wait.kind] ?? `It waits for a ${wait.kind}.`) : undefined,
      answer: hasAsked ? shown.at(-1).text : lastAnswer(history),
      hasAsked,
      writes: [...shop.writes, ...(await storedWrites(db)), ...postsElsewhere(chat, spot.channel)],
      pictures: shown.flatMap(({ files }) => files).filter(({ name }) => name.endsWith(".png")).length,
      lastShown: shown.at(-1)?.text,
      calls,
      usages,
      history,
    };
  } finally {
    for (const cleanup of cleanups.reverse()) await cleanup();
  }
}

/** Returns the handbook's entry in the setting `knowledge`. */
function writeHandbook(dir, documents) {
  const path = join(dir, "handbook");
  mkdirSync(path);
  for (const [name, text] of Object.entries(documents)) writeFileSync(join(path, name), text);
  return { name: "handbook", path };
}

const PROBLEMS = {
  timeout: "It was not done in time.",
  limit: `It was not done after ${MAX_STEPS} steps.`,
  retry: "It ended with an error.",
};

/** A plug-in that notes each model request's usage, and each call that succeeded. */
function observer(onRequest) {
  const [usages, calls] = [[], []];
  const plugin = {
    name: "trials",
    async aroundModel(request, next) {
      const reply = await next().catch((error) => {
        usages.push(error.usage ?? { input: 0, output: 0 });
        onRequest({ request, error: error.message });
        throw error;
      });
      usages.push(reply.usage);
      onRequest({ request, reply });
      return reply;
    },
    async aroundTool(call, next) {
      const result = await next();
      if (result.outcome === "ok") calls.push(call.args);
      return result;
    },
  };
  return { plugin, usages, calls };
}

/** Sends the task's messages, and approves every card. Resolves with the wait that is open at the end, if any. */
async function converse(task: Task, { chat, db, spot, waitFor }) {
  chat.describe(spot.channel, { name: "office" });
  for (const [index, [name, texts]] of Object.entries(task.channels ?? {}).entries()) {
    const channel = chat.channels[index + 1];
    chat.describe(channel, { name });
    for (const text of texts) chat.say({ channel }, text, { as: chat.people.colleague, offline: true });
  }
  const pressed = new Set();
  const approveOf = ({ buttons }) => buttons.find(({ label }) => label.startsWith("Approve"));
  /** One statement, so that all of it is from one moment. A turn, or a message that is not sent yet, keeps a thread due. */
  const loadState = () =>
    db
      .selectNoFrom((query) => [
        query.selectFrom("history").select(query.fn.countAll().as("n")).where("request", "=", 1).as("requests"),
        query.selectFrom("threads").select(query.fn.min("due_at").as("at")).as("dueAt"),
        query.selectFrom("waits").select("kind").where("answer", "is", null).limit(1).as("kind"),
      ])
      .executeTakeFirst();

  let state;
  await waitFor(() => chat.connections);
  for (const [index, text] of task.say.entries()) {
    const files = index ? [] : Object.entries(task.files ?? {}).map(([name, data]) => ({ name, data }));
    spot.thread = chat.say(spot, text, { mention: true, files: files.length ? files : undefined }).thread;
    await waitFor(async () => {
      state = await loadState();
      if (state.kind !== "approval") return state.requests > index && state.dueAt === null;
      const card = chat.shown(spot).find((message) => approveOf(message) && !pressed.has(message.id));
      if (!card) return false;
      pressed.add(card.id);
      chat.press(card, approveOf(card).label);
    });
    if (state.kind && state.kind !== "question") break;
  }
  return state.kind ? state : undefined;
}

async function loadHistory(db) {
  const rows = await db.selectFrom("history").select("data").orderBy("thread").orderBy("seq").execute();
  return rows.map(({ data }) => JSON.parse(data));
}

/** The model's last words to the last request. The thread also shows cards and tools' names, which are no answer. */
function lastAnswer(history) {
  const since = history.slice(history.findLastIndex(({ request }) => request));
  return since.findLast(({ kind, text, aside }) => kind === "reply" && text && !aside)?.text ?? "";
}
