// Whether platforms, models and tool servers work. It goes by what the bot has seen, and so costs no model request.
import type { Entry } from "../../agent/history.ts";
import { serverOf } from "../../agent/tool.ts";
import { type Check, fault, ok, warning } from "../../lib/check.ts";
import { among, readTasks, selectTasks } from "./records.ts";
import { anyChannel, everyTool } from "./toolkit.ts";
import { count, relative } from "./ui/format.ts";
import type { View } from "./view.ts";

/** How far back a model's last request is looked for. */
const RECENT_TASKS = 128;
const RECENT_ENTRIES = 500;

export type Finding = Omit<Check, "status"> & { status: Check["status"] | "unknown" };

export async function healthOf(view: View): Promise<Record<"Platforms" | "Models" | "Tool servers", Finding[]>> {
  const [models, servers] = await Promise.all([modelsOf(view), serversOf(view)]);
  return { Platforms: platformsOf(view), Models: models, "Tool servers": servers };
}

const platformsOf = ({ host }: View): Finding[] =>
  host.platforms.map((name) => {
    const health = host.platform(name)?.health?.() ?? { ok: true };
    const remedy = "`threadling doctor` finds the cause.";
    return health.ok ? ok(name, "Connected") : fault(name, health.detail ?? "Not connected.", remedy);
  });

async function modelsOf(view: View): Promise<Finding[]> {
  const { host, db } = view;
  const tasks = await readTasks(selectTasks(db).limit(RECENT_TASKS));
  const rows = await db
    .selectFrom("history")
    .select(["task", "at", "data"])
    .where("task", "in", among(tasks.map(({ id }) => id)))
    .where("kind", "in", ["reply", "warning", "ended"])
    .orderBy("at", "desc")
    .orderBy("seq", "desc")
    .limit(RECENT_ENTRIES)
    .execute();

  const newest = new Map<string, Finding>();
  for (const { task: id, at, data } of rows) {
    const entry = view.parse<Entry>(data);
    const task = tasks.find((one) => one.id === id);
    if (entry.kind === "reply" && entry.model && !newest.has(entry.model)) {
      newest.set(entry.model, ok(entry.model, `Answered ${relative(at)}`));
    }
    const failure = entry.kind === "ended" && entry.error?.code.startsWith("model") ? entry.error.message : undefined;
    const problem = entry.kind === "warning" && entry.model ? entry.text : failure;
    if (!task || !problem) continue;
    const { modelId } = host.agentAt(task.place, task.agent ?? undefined);
    if (newest.has(modelId)) continue;
    // A provider's error may quote the request.
    const remedy = (await view.directory.hides(task.place))
      ? "`threadling doctor` tries it, and gives the remedy."
      : problem;
    newest.set(modelId, (failure ? fault : warning)(modelId, `Failed ${relative(at)}.`, remedy));
  }
  const { model, models } = host.settings;
  const ids = new Set([model.id, ...Object.values(models).map(({ id }) => id), ...newest.keys()]);
  return [...ids].map((name) => newest.get(name) ?? { name, status: "unknown", detail: "Not asked lately" });
}

async function serversOf(view: View): Promise<Finding[]> {
  const place = anyChannel(view);
  const { tools, problems } = await everyTool(view, view.host.agentAt(place), place);
  const names = view.host.settings.servers.map(({ name }) => name);
  const isAbout = (name: string, problem: string): boolean => problem.startsWith(`${name} `);
  const servers = names.map((name): Finding => {
    const own = tools.filter((tool) => serverOf(tool) === name).length;
    const problem = problems.find((one) => isAbout(name, one));
    if (problem) return (own ? warning : fault)(name, problem);
    return own ? ok(name, count(own, "tool")) : { name, status: "unknown", detail: "Offers no tools here" };
  });
  const others = problems.filter((problem) => !names.some((name) => isAbout(name, problem)));
  return [...servers, ...others.map((problem) => warning("Tools", problem))];
}
