// Describes the waits that are open.
import type { OpenWait, WaitPage } from "../../../port/admin.ts";
import type { Reader } from "../../../store/reports/reader.ts";
import { listWaitingTasks, type WaitingTask } from "../../../store/reports/waits.ts";
import type { AdminDependencies } from "./dependencies.ts";
import { SettlerFinder } from "./settlers.ts";

function subjectsOf({ wait, paused }: WaitingTask): OpenWait["subjects"] {
  if (wait.kind === "paused") return paused.map(({ label, until }) => ({ text: label, until }));
  if (wait.kind === "approval") return [];
  return [{ text: wait.kind === "form" ? wait.request.message : wait.kind === "sign-in" ? wait.server : wait.shown }];
}

function describeWait(waiting: WaitingTask): OpenWait {
  const { task, wait, group, at, answered } = waiting;
  const described = { task, kind: wait.kind, group, at, subjects: subjectsOf(waiting), private: waiting.private };
  if (wait.kind === "approval") {
    const { tool, others = [], lapsesAt } = wait;
    return { ...described, approval: { tool: tool.id, otherCalls: others.length, lapsesAt } };
  }
  if (wait.kind !== "paused" || !wait.ask) return described;
  return { ...described, kind: "poll", poll: { answered: answered.length, asked: wait.ask.people?.length } };
}

export async function listWaits(
  deps: AdminDependencies,
  reader: Reader,
  ...page: [skip: number, limit: number, task?: string]
): Promise<WaitPage> {
  const { waiting, skip, total } = await listWaitingTasks(reader, ...page);
  const finder = new SettlerFinder(deps);
  const waits = waiting.map(async (one) => ({ ...describeWait(one), settlers: await finder.find(one) }));
  return { waits: await Promise.all(waits), skip, total };
}
