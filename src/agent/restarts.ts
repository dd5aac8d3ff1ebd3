// Some servers keep a conversation's state in a process, as a browser keeps its pages. A restart loses that state.
import type { Session } from "./session.ts";
import { serverOf, type Tool } from "./tool.ts";

/** Remembers which process holds this conversation's state, such as its browser's pages. */
export function noteInstance({ state }: Session, tool: Tool): void {
  const instance = tool.instance?.();
  if (instance) state.instances = { [serverOf(tool)]: instance, ...state.instances };
}

/** A call that was chosen for the old process, such as a click on its page, must not run on the new one. */
export function wasRestarted({ state }: Session, tool: Tool): boolean {
  const known = tool.instance && state.instances?.[serverOf(tool)];
  return known !== undefined && known !== tool.instance?.();
}

/** Tells the model, once, of each server whose process has been replaced. */
export function noteRestarts(session: Session, tools: Tool[]): void {
  for (const server of new Set(tools.filter((tool) => wasRestarted(session, tool)).map(serverOf))) {
    delete session.state.instances?.[server];
    const text = `The ${server} server was restarted. What it held, such as open pages, is gone.`;
    session.append({ kind: "notice", text });
  }
}
