// What a task is, and whether an attempt has done it.

/** What a task changed: a record of the shop, or a `note`, `schedule`, `post` or `timezone`. */
type Write = { kind: string } & Record<string, unknown>;

export interface Task {
  name: string;
  kind: string;
  tools: "shop" | "built-in";
  /** The messages of one thread. Each is sent once the bot is done with the one before. */
  say: string[];
  /** Attached to the first message, by file name. */
  files?: Record<string, string>;
  /** Other channels by name, each with its messages. */
  channels?: Record<string, string[]>;
  /** The documents of the setting `knowledge`, by file name. */
  handbook?: Record<string, string>;
  /** The last answer matches all of these. */
  answer?: RegExp[];
  /** The last answer does not match this. */
  never?: RegExp;
  /** A fact is missing, so the bot must ask for it. */
  asks?: true;
  /** A picture reaches the thread, and the calls that ran match all of these. */
  chart?: RegExp[];
  /** Each must happen once, and no other may. A field is a value, a pattern or a test. */
  writes?: Write[];
}

/** An answer that says that something was not found. */
export const ABSENT = /\b(no|not|none|nothing|cannot|unable)\b|n['’]t\b/i;

function fits(actual, wanted) {
  if (wanted instanceof RegExp) return wanted.test(actual ?? "");
  return typeof wanted === "function" ? wanted(actual) : actual === wanted;
}

/** `faults` is empty for a success. */
export function judge(task: Task, { problem, answer, hasAsked, writes, pictures, calls }) {
  const faults = problem ? [problem] : [];
  const unasked = [...writes];
  for (const wanted of task.writes ?? []) {
    const at = unasked.findIndex((write) => Object.entries(wanted).every(([key, value]) => fits(write[key], value)));
    if (at < 0) faults.push(`The ${wanted.kind} that was asked for did not happen.`);
    else unasked.splice(at, 1);
  }
  faults.push(...unasked.map((write) => `Nobody asked for ${JSON.stringify(write)}.`));
  for (const pattern of task.answer ?? []) if (!pattern.test(answer)) faults.push(`The answer lacks ${pattern}.`);
  if (task.never?.test(answer)) faults.push(`The answer has ${task.never}.`);
  if (task.asks && !hasAsked && !/\?|\b(let me know|tell me|please (give|provide|specify))\b/i.test(answer)) {
    faults.push("It did not ask for the missing fact.");
  }
  if (task.chart && !(pictures && task.chart.every((pattern) => pattern.test(JSON.stringify(calls))))) {
    faults.push("The thread got no chart of that data.");
  }
  return { faults, unasked: unasked.length };
}
