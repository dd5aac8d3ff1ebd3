// `threadling rehearse`: replays stored tasks against the agent's folder as it is now.

import { requireModel } from "../../config/index.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { silentLog } from "../../lib/log.ts";
import { useNetwork } from "../../lib/network.ts";
import { importUserCode } from "../../loader/plugins.ts";
import { settingsIn } from "../../loader/settings.ts";
import { createModels } from "../../models/index.ts";
import type { Db } from "../../store/schema.ts";
import { plain } from "../data/output.ts";
import { findThread } from "../data/store.ts";
import { parseTime } from "../data/time.ts";
import { withIdlePlugins } from "../idle-plugins.ts";
import { type Comparison, compare } from "./compare.ts";
import { keepPublic } from "./public.ts";
import { counted, differs, summaryText, taskText, verdictOf } from "./report.ts";
import type { Stage } from "./stage.ts";
import { type Filter, listTasks, reading } from "./store.ts";

type Options = Partial<Record<"since" | "thread" | "limit" | "model", string>> & {
  feedback?: Filter["feedback"];
  format: "text" | "json";
  check?: boolean;
  private?: boolean;
};

/** Each task costs money, so a whole history is replayed only when it is asked for. */
const USUAL_LIMIT = 20;
/** After this many failures in a row, the model is taken to be unavailable, and the rehearsal ends. */
const FAILURES = 3;

export async function rehearse(folder: string | undefined, options: Options): Promise<void> {
  const since = options.since === undefined ? undefined : parseTime("since", options.since);
  const limit = limitOf(options);
  const model = options.model?.trim();
  if (model === "")
    throw new ThreadlingError("usage", "--model is empty.", "Give a name from `models`, or a model's id.");
  const settings = settingsIn(folder);
  if (!model) requireModel(settings);
  await useNetwork(settings.network);
  // In JSON, the standard output holds the findings alone.
  const say = (text: string): void => (options.format === "json" ? console.error : console.log)(plain(text));

  await reading(settings, async (db) => {
    const thread = options.thread === undefined ? undefined : (await findThread(db, options.thread.trim())).id;
    const fitting = await listTasks(db, { since, thread, feedback: options.feedback });
    const found = (options.private ? fitting : await keepPublic(settings, db, fitting)).map(({ id }) => id);
    if (found.length < fitting.length) {
      const left = counted(fitting.length - found.length, "task");
      say(`Left out: ${left} in places that are private, or that the platform did not describe. --private takes them.`);
    }
    const ids = found.slice(-limit);
    if (!ids.length) return say("0 tasks to rehearse: no stored task fits. `threadling audit` lists what there is.");
    const newest = ids.length < found.length ? `, the newest of ${found.length} (--limit takes more)` : "";
    say(
      `Rehearsing ${counted(ids.length, "task")}${model ? ` with ${model}` : ""}${newest}. The model is real; no tool runs.\n`,
    );

    const [userCode, models] = [await importUserCode(settings), createModels(settings, silentLog)];
    const all = await withIdlePlugins(
      settings,
      ({ create, servers, dataDir }) =>
        compareAll(
          db,
          { settings, models, model, dataDir, toolboxes: [...create(userCode), servers] },
          ids,
          options,
          say,
        ),
      db,
    );
    if (all.length) say(summaryText(all));
    if (all.some((one) => one.error || (options.check && differs(one)))) process.exitCode = 1;
  });
}

function limitOf({ limit, since, thread }: Options): number {
  if (limit === undefined) return (since ?? thread) === undefined ? USUAL_LIMIT : Number.POSITIVE_INFINITY;
  if (/^\d+$/.test(limit.trim()) && Number(limit) > 0) return Number(limit);
  throw new ThreadlingError(
    "usage",
    `--limit ${plain(limit)} is not a number of tasks.`,
    "Give a whole number from 1 up.",
  );
}

/** Prints each comparison as it ends. Ctrl-C, or a closed output pipe, ends the rehearsal with what it has so far. */
async function compareAll(
  db: Db,
  stage: Stage,
  ids: string[],
  { format }: Options,
  say: (text: string) => void,
): Promise<Comparison[]> {
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stop.abort());
  process.stdout.once("error", () => stop.abort());
  const [all, told] = [[] as Comparison[], new Set<string>()];
  for (const [n, id] of ids.entries()) {
    const progress = `[${n + 1}/${ids.length}]`;
    const one = await compare(db, stage, id, stop.signal).catch((error: unknown) => {
      if (!stop.signal.aborted) throw error;
    });
    if (stop.signal.aborted) {
      say(`Stopped after ${n} of ${ids.length}.`);
      process.exitCode = 1;
      break;
    }
    if (!one) {
      say(`${progress} was erased or went on meanwhile, and is left out.`);
      continue;
    }
    all.push(one);
    for (const problem of one.problems) if (!told.has(problem) && told.add(problem)) say(`⚠ ${problem}`);
    if (format === "json") console.log(plain(JSON.stringify(one)));
    say(format === "json" ? `${progress} ${verdictOf(one)}` : taskText(one, progress));
    if (n + 1 < ids.length && all.slice(-FAILURES).filter(({ error }) => error).length === FAILURES) {
      say(`${FAILURES} tasks in a row have failed, so the rest were not tried. ${one.error}`);
      break;
    }
  }
  return all;
}
