// A task's history, step by step. Whatever a person, a model or a tool wrote passes through `text` or `block`.
import { html } from "hono/html";
import { plain } from "../../../lib/csv.ts";
import { amount } from "../../../lib/money.ts";
import { clip } from "../../../lib/text.ts";
import type { Feedback, TaskCall, TaskEvent, TaskMessage, TaskStep } from "../../../port/index.ts";
import { count, duration, exactTime, whole } from "./format.ts";
import { badge, type Content, type Html, type Tone, withCode } from "./parts.ts";
import { VOTES } from "./task-parts.ts";

const TEXT_CHARS = 100_000;

interface Options {
  /** Show only who, when, which tool and at what cost. */
  hidden: boolean;
  /** Like `hidden`, but only for events that were not posted in the thread. */
  onlyPosted: boolean;
  /** The task has not ended. */
  open: boolean;
  stepsBefore: number;
  /** The starter's name. Nobody else's grant covers the task's calls. */
  starter: string;
}

interface Item {
  title: Content;
  tone: Tone;
  facts?: string;
  body?: Content;
}

const RESULTS: Record<TaskCall["inner"][number]["outcome"], [string, Tone]> = {
  ok: ["Done", "good"],
  failed: ["Failed", "bad"],
  unknown: ["Outcome unknown", "warn"],
  denied: ["Denied", "bad"],
  stopped: ["Stopped", "quiet"],
  "not-run": ["Not run", "quiet"],
};

const QUOTES = { forward: "Forwarded", reply: "In reply to", "reply-to-you": "In reply to", embed: "Embedded" };

const text = (said: string | undefined, { hidden }: Options, format: (text: string) => Content = String): Content =>
  !hidden && said && html`<p class="text">${format(clip(said, TEXT_CHARS))}</p>`;

/** Preformatted text, with invisible and direction-changing characters shown as escapes. */
const block = (label: string, said: string | undefined, { hidden }: Options): Content =>
  !hidden &&
  said &&
  html`<small>${label}</small><pre tabindex="0">${plain(clip(said, TEXT_CHARS).replaceAll("\r\n", "\n"))}</pre>`;

/** A multi-line argument, such as a script, gets its own block, since JSON would put it on one line. */
function argumentsOf(args: TaskCall["args"], options: Options): Content {
  const all = Object.entries(args);
  const long = all.filter(([, value]) => typeof value === "string" && value.includes("\n"));
  const rest = all.filter((one) => !long.includes(one));
  return [
    (rest.length > 0 || !long.length) && block("Arguments", JSON.stringify(Object.fromEntries(rest), null, 2), options),
    long.map(([name, value]) => block(`Argument ${name}`, String(value), options)),
  ];
}

const folded = (summary: Content, body: Content, open = false): Html =>
  html`<details${open && " open"}><summary>${summary}</summary><div>${body}</div></details>`;

function spent({ input, output, cached, cost, estimated }: TaskStep["usage"]): string {
  const fromCache = cached ? ` (${whole(cached)} cached)` : "";
  const tokens = `${estimated ? "about " : ""}${whole(input)} tokens in${fromCache}, ${whole(output)} out`;
  return `${tokens} · cost ${cost === undefined ? "unknown" : amount(cost)}`;
}

function message(
  { author, request, text: said, original, quotes, files, pictures }: TaskMessage,
  options: Options,
): Item {
  const attached = [
    original !== undefined && folded("Before it was edited", text(original, options)),
    ...quotes.map((quote) =>
      folded(quote.kind ? QUOTES[quote.kind] : "Quoted", block(quote.author ?? "Its text", quote.text, options)),
    ),
    ...files.map((file) =>
      folded(html`File <bdi>${file.name}</bdi>`, block("As the model read it", file.text, options)),
    ),
  ];
  return {
    title: html`${request ? "Request" : "Context"} from <bdi>${author.name}</bdi>`,
    tone: request ? "busy" : "quiet",
    facts: pictures ? count(pictures, "picture") : undefined,
    body: [text(said, options), !options.hidden && attached],
  };
}

const grantOf = (entry: { granted?: true } | undefined, { starter }: Options): string[] =>
  entry?.granted ? [`Allowed in this thread by ${starter}`] : [];

function call(made: TaskCall, options: Options): Html {
  const { started, result } = made;
  const pending: [string, Tone] = started ? [made.paused ? "Paused" : "Running", "busy"] : ["Waiting", "warn"];
  const [label, tone] = result
    ? RESULTS[result.outcome]
    : options.open
      ? pending
      : RESULTS[started ? "unknown" : "not-run"];
  // The name of a call that never started is the model's own text.
  const name = started?.tool ?? (options.hidden ? "A tool call" : made.name.replace("__", "/"));
  const facts = [
    ...(result?.ms === undefined ? [] : [duration(result.ms)]),
    ...(result?.private ? ["A private result"] : []),
    ...made.decisions.map(({ by, approved }) => `${approved ? "Approved" : "Denied"} by ${by}`),
    ...grantOf(started, options),
  ];
  const inner = made.inner.map((entry) =>
    folded(
      html`<code>${entry.tool}</code> ${badge(...RESULTS[entry.outcome])} <small>${[duration(entry.ms), "called by this tool", ...grantOf(entry, options)].join(" · ")}</small>`,
      [argumentsOf(entry.args, options), block("Result", entry.text, options)],
    ),
  );
  return folded(
    html`<code>${name}</code> ${badge(label, tone)} <small>${facts.join(" · ")}</small>`,
    [
      made.problem ? block("Unreadable arguments", made.problem, options) : argumentsOf(made.args, options),
      inner,
      block("Result", result?.text, options),
      options.hidden && html`<small>Its arguments and result are hidden.</small>`,
    ],
    !options.hidden,
  );
}

function modelStep(step: TaskStep, number: number, options: Options): Item {
  const { text: said, calls, model, ms, usage, isAnswer, truncated } = step;
  const facts = [model, ms !== undefined && duration(ms), spent(usage), truncated && "cut off at the output limit"];
  return {
    title: isAnswer ? "Answer" : `Step ${number}`,
    tone: isAnswer ? "good" : "quiet",
    facts: facts.filter(Boolean).join(" · "),
    body: [text(said, options), calls.map((made) => call(made, options))],
  };
}

function itemOf(event: TaskEvent | Feedback, stepNumber: number, options: Options): Item {
  switch (event.kind) {
    case "message":
      return message(event, options);
    case "step":
      return modelStep(event, stepNumber, options);
    case "notice":
      return { title: "Note to the model", tone: "quiet", body: text(event.text, options) };
    case "warning":
      return { title: "Warning", tone: "warn", body: text(event.text, options) };
    case "summary": {
      const body = !options.hidden && folded("Summary", text(event.text, options));
      return { title: "Earlier messages were summarised", tone: "quiet", facts: spent(event.usage), body };
    }
    case "failed":
      return { title: "Failed", tone: "bad", facts: event.code, body: text(event.text, options, withCode) };
    case "ended":
      return { title: "Ended", tone: "quiet", body: text(event.text, options) };
    case "feedback":
      return { title: html`${VOTES[event.vote][0]} from <bdi>${event.by}</bdi>`, tone: VOTES[event.vote][1] };
  }
}

export function timeline(events: (TaskEvent | Feedback)[], options: Options): Html {
  let stepNumber = options.stepsBefore;
  const items = events.map((event) => {
    if (event.kind === "step") stepNumber++;
    const hidden = options.hidden || (options.onlyPosted && event.kind !== "feedback" && !event.posted);
    const [{ at }, item] = [event, itemOf(event, stepNumber, { ...options, hidden })];
    return html`<li class="${item.tone}"><header><h3>${item.title}</h3><small>${item.facts}</small><time datetime="${new Date(at).toISOString()}">${exactTime(at)}</time></header>${item.body}</li>`;
  });
  return html`<ol class="timeline padded">${items}</ol>`;
}
