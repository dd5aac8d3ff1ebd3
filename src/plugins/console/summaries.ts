// The title, starter and channel that lists show for each task, without private text.
import { clip, oneLine } from "../../lib/text.ts";
import type { DescribedTask, TaskMessage, TaskRecord } from "../../port/index.ts";
import type { View } from "./view.ts";

/** Stands for the agent that has no name. No name can hold a bracket. */
export const DEFAULT_AGENT = "(default)";

const HIDDEN_TITLES = { private: "Private task", unknown: "Hidden, since its channel could not be looked up" };

export interface TaskSummary extends Omit<DescribedTask, "request"> {
  /** Why the task's text is hidden, if it is. */
  hidden?: keyof typeof HIDDEN_TITLES;
  /** The start of the request. Undefined until it is stored. */
  title?: string;
  /** A person's name, or the schedule, watch or webhook. */
  starter: string;
  channel: string;
  /** The first of its `subtasks`. */
  nested: TaskSummary[];
}

function titleOf({ text, files, quotes }: TaskMessage): string {
  const said = text || files.map(({ name }) => name).join(", ") || quotes[0]?.text || "A message with no text";
  return clip(oneLine(clip(said, 1000)), 140);
}

/** `nest` is how many sub-tasks of each task to summarise too. */
export async function summarise(view: View, tasks: TaskRecord[], nest = 0): Promise<TaskSummary[]> {
  const { admin, directory, host } = view;
  const subtasks = tasks.flatMap(({ subtasks = [] }) => subtasks.slice(0, nest));
  const [described, nested] = await Promise.all([
    admin.describeTasks(tasks),
    subtasks.length ? summarise(view, subtasks) : [],
  ]);
  return Promise.all(
    described.map(async ({ request, ...task }) => {
      const { place, person = "", source } = task;
      const [hidden, channel] = await Promise.all([directory.whyHidden(place), directory.channel(place)]);
      const hidesRequest = hidden ?? (request?.private && !host.options.showPrivate && "private");
      const name = request?.author.id === person ? request.author.name : undefined;
      return {
        ...task,
        hidden,
        channel,
        title: hidesRequest ? HIDDEN_TITLES[hidesRequest] : request && titleOf(request),
        starter: source ?? name ?? (await directory.person(place, person)),
        nested: nested.filter(({ parent }) => parent === task.id),
      };
    }),
  );
}
