// What a list shows of each task, without what is private.
import { clip, oneLine } from "../../lib/text.ts";
import type { DescribedTask, TaskMessage, TaskRecord } from "../../port/index.ts";
import type { View } from "./view.ts";

/** Stands for the agent that has no name. No name can hold a bracket. */
export const DEFAULT_AGENT = "(default)";

export interface TaskSummary extends Omit<DescribedTask, "request"> {
  hidden: boolean;
  /** The start of the request. Undefined until it is stored. */
  title?: string;
  /** A person's name, or the schedule, watch or webhook. */
  starter: string;
  channel: string;
}

function titleOf({ text, files, quotes }: TaskMessage): string {
  const said = text || files.map(({ name }) => name).join(", ") || quotes[0]?.text || "A message with no text";
  return clip(oneLine(clip(said, 1000)), 140);
}

export async function summarise({ admin, directory, host }: View, tasks: TaskRecord[]): Promise<TaskSummary[]> {
  return Promise.all(
    (await admin.describeTasks(tasks)).map(async ({ request, ...task }) => {
      const { place, person = "", source } = task;
      const [hidden, channel] = await Promise.all([directory.hides(place), directory.channel(place)]);
      const hidesRequest = hidden || (request?.private && !host.options.showPrivate);
      const name = request?.author.id === person ? request.author.name : undefined;
      return {
        ...task,
        hidden,
        channel,
        title: hidesRequest ? "Private task" : request && titleOf(request),
        starter: source ?? name ?? (await directory.person(place, person)),
      };
    }),
  );
}
