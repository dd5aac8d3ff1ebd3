// Words the health of platforms, models and tool servers.
import { fault, ok, warning } from "../../lib/check.ts";
import type { BotHealth, Check } from "../../port/index.ts";
import { count, relative } from "./ui/format.ts";
import type { View } from "./view.ts";

export type Finding = Omit<Check, "status"> & { status: Check["status"] | "unknown" };

export async function readHealth(view: View): Promise<Record<string, Finding[]>> {
  const { models, servers, problems, plugins } = await view.admin.readHealth(view.viewer.person);
  return {
    Platforms: view.host.platforms.map((name) => judgePlatform(view, name)),
    Models: await Promise.all(models.map((model) => judgeModel(view, model))),
    "Tool servers": [...servers.map(judgeServer), ...problems.map((problem) => warning("Tools", problem))],
    ...(plugins.length > 0 && { "Plug-ins": plugins }),
  };
}

function judgePlatform({ host }: View, name: string): Finding {
  const health = host.platform(name)?.health?.() ?? { ok: true };
  const remedy = "`threadling doctor` finds the cause.";
  return health.ok ? ok(name, "Connected") : fault(name, health.detail ?? "Not connected.", remedy);
}

async function judgeModel({ directory }: View, { id, last }: BotHealth["models"][number]): Promise<Finding> {
  if (!last) return { name: id, status: "unknown", detail: "Not asked lately" };
  const { at, outcome, problem } = last;
  if (!problem) return ok(id, `Answered ${relative(at)}`);
  const isHidden = await directory.hides(problem.place);
  const remedy = isHidden ? "`threadling doctor` tries it, and gives the remedy." : problem.text;
  return (outcome === "failed" ? fault : warning)(id, `Failed ${relative(at)}.`, remedy);
}

function judgeServer({ name, tools, problem }: BotHealth["servers"][number]): Finding {
  if (problem) return (tools ? warning : fault)(name, problem);
  return tools ? ok(name, count(tools, "tool")) : { name, status: "unknown", detail: "Offers no tools here" };
}
