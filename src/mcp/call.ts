import type { Progress } from "@modelcontextprotocol/sdk/types.js";
import { Deadline } from "../agent/deadline.ts";
import { SignInNeeded, type ToolContext, type ToolResult } from "../agent/tool.ts";
import { explain } from "../lib/errors.ts";
import { clip, mask, oneLine } from "../lib/text.ts";
import { toElicitation } from "./forms.ts";
import type { Server } from "./server.ts";
import type { Connection } from "./transport/connection.ts";
import type { Caller } from "./transport/requests.ts";
import { Interrupted, Refused } from "./transport/session.ts";

/** A running tool call, or one poll of a paused call. */
export interface Call {
  readonly server: Server;
  readonly context: ToolContext;
  readonly readOnly: boolean;
  readonly caller: Caller;
  /** Aborts when the task is stopped or the deadline passes. */
  readonly signal: AbortSignal;
  /** Runs the work on the call's connection. If the server's session has expired, the whole function runs again. */
  use<T>(work: (connection: Connection) => Promise<T>): Promise<T>;
  /** Shows the server's progress, and extends the deadline. */
  onprogress(progress: Progress): void;
}

const URL_ELICITATION_REQUIRED = -32042;
const MISSED_QUESTION =
  "[The server asked a question while it served other threads too. Whose it was could not be told, so it was " +
  "cancelled. If this call needed an answer, try again in a minute.]";

/** Runs one call to its outcome, with its deadline, progress and questions. It rejects only with `SignInNeeded`. */
export async function call(
  server: Server,
  readOnly: boolean,
  context: ToolContext,
  work: (call: Call) => Promise<ToolResult>,
): Promise<ToolResult> {
  const control = new AbortController();
  const deadline = new Deadline((reason) => control.abort(reason));
  let secrets: readonly string[] = [];
  const caller: Caller = {
    id: `${context.thread} ${context.person.id}`,
    deadline,
    async ask(params) {
      const question = toElicitation(server.settings.name, { ...params, message: mask(params.message, secrets) });
      // "decline" would tell the server that the person said no, and nobody was asked.
      if (!question) return { action: "cancel" };
      const answer = await context.elicit(question);
      // The SDK fills in defaults only where there is content.
      return answer.action === "accept" && "form" in question ? { content: {}, ...answer } : { action: answer.action };
    },
  };

  const { signal } = control;
  const running: Call = {
    ...{ server, context, readOnly, caller, signal },
    use: (work) =>
      server.use(context, signal, (connection) => {
        secrets = connection.secrets;
        return work(connection);
      }),
    onprogress(progress) {
      deadline.extend();
      context.progress(clip(oneLine(mask(progressText(progress), secrets)), 200));
    },
  };

  async function failed(error: unknown): Promise<ToolResult> {
    if (error instanceof SignInNeeded) throw error;
    const needsPages = error instanceof Refused && error.code === URL_ELICITATION_REQUIRED;
    const text = needsPages ? await showPages(error, caller) : explain(error);
    return { outcome: error instanceof Interrupted && !readOnly ? "unknown" : "failed", text };
  }

  const stop = (): void => control.abort(new Error("The call was stopped."));
  if (context.signal.aborted) stop();
  context.signal.addEventListener("abort", stop);
  try {
    const result = await work(running).catch(failed);
    return caller.missedQuestion ? { ...result, text: `${result.text}\n${MISSED_QUESTION}` } : result;
  } finally {
    deadline.pause();
    context.signal.removeEventListener("abort", stop);
  }
}

function progressText({ message, progress, total }: Progress): string {
  const amount = total ? `${Math.round((100 * progress) / total)}%` : undefined;
  return [message, amount].filter(Boolean).join(" ") || String(progress);
}

/** Shows the links that the server wants opened before the call. The model then decides whether to call again. */
async function showPages({ data, message }: Refused, caller: Caller): Promise<string> {
  const pages = (data as { elicitations?: { url?: string; message?: string }[] } | undefined)?.elicitations;
  if (!Array.isArray(pages) || pages.length === 0) return message;
  for (const page of pages) {
    const shown = { mode: "url", url: String(page?.url), message: String(page?.message), elicitationId: "" } as const;
    const { action } = await caller.ask(shown);
    if (action !== "accept") return "Not run: the server needs a page to be visited first, and that was not done.";
  }
  return "Not run: the server needed a page to be visited first. The person has opened it, so call the tool again.";
}
