// A tool server of one thread's own, such as its browser, holds state that lives in one process on one replica.

import { serverOf, type Tool } from "../../agent/toolbox.ts";
import { getThread } from "../../store/threads.ts";
import { LIMITS } from "../../util/limits.ts";
import type { Bot } from "../bot.ts";
import type { Run } from "../run/run.ts";

/** Remembers which process holds this thread's state, such as its browser's pages. */
export function noteInstance(run: Run, tool: Tool): void {
  const instance = tool.instance?.();
  if (!instance) return;
  const { state, bot } = run;
  state.instances = { [serverOf(tool)]: instance, ...state.instances };
  state.host = bot.replica && { replica: bot.replica.id, until: Date.now() + LIMITS.idleServerMs };
}

/** Whether such a process may be running on another replica, which should then have the thread. */
export async function isHostedElsewhere({ db, replica }: Bot, thread: string): Promise<boolean> {
  const host = (await getThread(db, thread))?.state.host;
  return host !== undefined && host.replica !== replica?.id && host.until > Date.now();
}

/** That replica did not turn up, so later runs need not wait for it. */
export function forgetOtherHost({ state, bot }: Run): void {
  if (state.host?.replica !== bot.replica?.id) state.host = undefined;
}

export function wasRestarted(run: Run, tool: Tool): boolean {
  const known = tool.instance && run.state.instances?.[serverOf(tool)];
  return known !== undefined && known !== tool.instance?.();
}

/** Tells the model, once, of each such process that is gone. */
export function noteRestarts(run: Run, tools: Tool[]): void {
  for (const server of new Set(tools.filter((tool) => wasRestarted(run, tool)).map(serverOf))) {
    delete run.state.instances?.[server];
    run.append({
      kind: "notice",
      text: `The ${server} server was restarted. What it held, such as open pages, is gone.`,
    });
  }
}
