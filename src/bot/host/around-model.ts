// Turns each plug-in's `aroundModel` into a wrapper of `Model.stream`.
import { z } from "zod";
import { type Call, type ModelEvent, type ModelRequest, type Reply, sumOf } from "../../agent/model.ts";
import { mask } from "../../lib/text.ts";
import { newCallId } from "../../models/calls.ts";
import type { ModelWrapper } from "../../models/wrap.ts";
import type { Plugin } from "../../port/plugin.ts";
import { describeIssue, PluginError, runWrapper, type WrappedTask } from "./hooks.ts";

type Server = { provider: string; host?: string };

/** Copies the value through JSON first, since it will be stored or sent as JSON. */
const asJson = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess((value, context) => {
    try {
      return JSON.parse(JSON.stringify(value ?? null));
    } catch {
      context.addIssue("Expected JSON");
      return z.NEVER;
    }
  }, schema);

const text = z.string();
const object = z.looseObject({});
const replay = object.optional();
const callSchema = z.object({ id: text, name: text, args: object, problem: text.optional(), replay });

const requestSchema = asJson(
  z.object({
    model: text.min(1),
    messages: z.array(
      z.discriminatedUnion("role", [
        z.object({ role: z.literal("system"), text }),
        z.object({ role: z.literal("user"), text, images: z.array(z.object({ type: text, base64: text })).optional() }),
        z.object({ role: z.literal("assistant"), text, calls: z.array(callSchema).optional(), replay }),
        z.object({ role: z.literal("tool"), callId: text, text, notices: text.optional() }),
      ]),
    ),
    tools: z.array(z.object({ name: text, description: text, parameters: object })),
    toolChoice: z.literal("none").optional(),
  }),
);

const replySchema = asJson(
  z.object({
    text,
    calls: z.array(callSchema.extend({ id: text.default("") })).default([]),
    truncated: z.boolean().optional(),
    replay,
  }),
);

export const modelWrappersFor = (plugins: readonly Plugin[], server: Server, task: WrappedTask): ModelWrapper[] =>
  plugins.filter((plugin) => plugin.aroundModel).map((plugin) => wrapperOf(plugin, server, task));

const wrapperOf =
  (plugin: Plugin, server: Server, task: WrappedTask): ModelWrapper =>
  async (original, next, exchange) => {
    const request = copyRequest(original);
    /** What `next` produced. The wrapper gets copies. */
    const replies: Reply[] = [];
    let attempts = 0;
    let shown = "";

    function show(event: ModelEvent): void {
      shown = event.type === "text" ? shown + event.text : "";
      exchange.emit(event);
    }

    function showOnly(text: string): void {
      if (shown.trim() === text.trim()) return;
      if (shown) show({ type: "retract" });
      if (text) show({ type: "text", text });
    }

    async function proceed(changed: ModelRequest | undefined, signal: AbortSignal): Promise<Reply> {
      const { data, error } = requestSchema.safeParse(changed ?? request);
      if (error) throw new PluginError(plugin.name, `it gave next a wrong request. ${describeIssue(error)}`);
      const known = new Set(original.messages.map(({ text }) => text));
      for (const message of data.messages)
        if (!known.has(message.text)) message.text = mask(message.text, task.secrets);
      // People see the text of the newest attempt only.
      const attempt = ++attempts;
      showOnly("");
      const reply = await next(data, { signal, emit: (event) => attempt === attempts && show(event) });
      replies.push(reply);
      return structuredClone(reply);
    }

    const about = { ...structuredClone(task.scope()), ...server };
    const reply = await runWrapper({
      plugin: plugin.name,
      task,
      signal: exchange.signal,
      wrapper: (next, signal) => plugin.aroundModel?.(request, next, { ...about, signal }),
      proceed,
      schema: replySchema,
    }).catch((error: unknown) => {
      if (error instanceof PluginError) showOnly("");
      throw error;
    });

    const text = mask(reply.text, task.secrets);
    showOnly(text);
    const [usage = { input: 0, output: 0 }, ...more] = replies.map((one) => one.usage);
    return { ...reply, text, calls: withUniqueIds(reply.calls, replies), usage: more.reduce(sumOf, usage) };
  };

/** The loop's request shares objects with the history, and its tools have `run`. */
const copyRequest = ({ tools, ...rest }: ModelRequest): ModelRequest =>
  structuredClone({
    ...rest,
    tools: tools.map(({ name, description, parameters }) => ({ name, description, parameters })),
  });

/** Providers refuse a conversation in which a call's id repeats, as it would in a reply from a wrapper's cache. */
function withUniqueIds(calls: Call[], replies: Reply[]): Call[] {
  const unused = new Set(replies.flatMap((reply) => reply.calls.map(({ id }) => id)));
  return calls.map((call) => (unused.delete(call.id) ? call : { ...call, id: newCallId() }));
}
