import type {
  ElicitRequestParams,
  ElicitResult,
  Tool as ListedTool,
  Progress,
} from "@modelcontextprotocol/sdk/types.js";
import type { JsonObject } from "../../agent/model.ts";
import { type ToolContext, SignInNeeded, type ToolResult } from "../../agent/toolbox.ts";
import { explain } from "../../util/errors.ts";
import { clip, mask, oneLine } from "../../util/text.ts";
import type { Server } from "../servers/server.ts";
import { type Connection, Interrupted } from "../wire/connection.ts";
import type { Audience } from "../wire/exchange.ts";
import { Refused } from "../wire/session.ts";
import { Clock } from "./clock.ts";
import { toElicitation } from "./forms.ts";
import { toResult } from "./results.ts";

/** Sends one request of a call. */
type Send = (method: string, params: JsonObject, tool?: ListedTool) => Promise<JsonObject>;
/** What a call does. It resolves with a result in the shape of `tools/call`'s. */
export type Work = (send: Send) => Promise<JsonObject>;

const PAGE_NEEDED = -32042;
const MISSED =
  "[The server asked a question while it served other threads too. Whose it was could not be told, so it was " +
  "cancelled. If this call needed an answer, try again in a minute.]";

function progressText({ message, progress, total }: Progress): string {
  const amount = total ? `${Math.round((100 * progress) / total)}%` : undefined;
  return [message, amount].filter(Boolean).join(" ") || String(progress);
}

/** One call on a server: its clock, its questions, and what is known of it when it fails. */
class Call implements Audience {
  readonly id: string;
  readonly control = new AbortController();
  readonly clock = new Clock((reason) => this.control.abort(reason));
  hasMissed = false;
  readonly #server: string;
  readonly #context: ToolContext;
  #secrets: readonly string[] = [];

  constructor(server: string, context: ToolContext) {
    this.id = `${context.thread} ${context.person?.id}`;
    this.#server = server;
    this.#context = context;
  }

  async run(connection: Connection, work: Work): Promise<ToolResult> {
    this.#secrets = connection.secrets;
    const onprogress = (progress: Progress): void => {
      this.clock.extend();
      this.#context.progress(clip(oneLine(mask(progressText(progress), connection.secrets)), 200));
    };
    const options = { signal: this.control.signal, audience: this, onprogress };
    const result = await work((method, params, tool) => connection.request(method, params, { ...options, tool }));
    return toResult(result, connection.secrets);
  }

  async ask(params: ElicitRequestParams): Promise<ElicitResult> {
    const question = toElicitation(this.#server, { ...params, message: mask(params.message, this.#secrets) });
    if (!question) return { action: "decline" };
    const answer = await this.#context.elicit(question);
    // The SDK fills in defaults only where there is content.
    return answer.action === "accept" && "form" in question ? { content: {}, ...answer } : { action: answer.action };
  }

  pause(): () => void {
    return this.clock.pause();
  }

  missed(): void {
    this.hasMissed = true;
  }

  /** The server wants pages visited first. Whether to call again is the model's to decide, under the same rules. */
  async showPages({ data, message }: Refused): Promise<string> {
    const pages = (data as { elicitations?: { url?: string; message?: string }[] } | undefined)?.elicitations;
    if (!Array.isArray(pages) || pages.length === 0) return message;
    for (const page of pages) {
      const shown = { mode: "url", url: String(page?.url), message: String(page?.message), elicitationId: "" } as const;
      const { action } = await this.ask(shown);
      if (action !== "accept") return "Not run: the server needs a page to be visited first, and that was not done.";
    }
    return "Not run: the server needed a page to be visited first. The person has opened it, so call the tool again.";
  }
}

/** Runs a call to its outcome. It rejects only with `SignInNeeded`. */
export async function call(server: Server, context: ToolContext, readOnly: boolean, work: Work): Promise<ToolResult> {
  const current = new Call(server.settings.name, context);
  const stop = (): void => current.control.abort(new Error("The call was stopped."));
  if (context.signal.aborted) stop();
  context.signal.addEventListener("abort", stop);
  const failed = async (error: unknown): Promise<ToolResult> => {
    if (error instanceof SignInNeeded) throw error;
    const text =
      error instanceof Refused && error.code === PAGE_NEEDED ? await current.showPages(error) : explain(error);
    return { outcome: error instanceof Interrupted && !readOnly ? "unknown" : "failed", text };
  };
  try {
    const running = server.use(context, current.control.signal, (connection) => current.run(connection, work));
    const result = await running.catch(failed);
    return current.hasMissed ? { ...result, text: `${result.text}\n${MISSED}` } : result;
  } finally {
    current.clock.pause();
    context.signal.removeEventListener("abort", stop);
  }
}
