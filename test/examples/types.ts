// Compiled as a user's file, and never run. A line that is expected to be an error fails the check if it is none.
import { Agent, type AgentEvent, type AgentOptions, type History, type Tool, type ToolContext, tool } from "threadling";
import { type Platform, type Plugin, SendError, startBot } from "threadling/bot";
import { z } from "zod";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function is<Expected>(): <Actual>(
  value: Actual,
  ...proof: Same<Actual, Expected> extends true ? [] : [never]
) => void;
declare const anything: ReturnType<typeof JSON.parse>;
// @ts-expect-error: the check itself tells a type from `any`
is<string>()(anything);

const about = { name: "example", description: "An example." };

const fromZod: Tool = tool({
  ...about,
  parameters: z.object({ city: z.string(), days: z.number().default(1), unit: z.enum(["C", "F"]).optional() }),
  run(args, context) {
    is<string>()(args.city);
    is<number>()(args.days);
    is<"C" | "F" | undefined>()(args.unit);
    is<ToolContext>()(context);
    is<AbortSignal>()(context.signal);
    // @ts-expect-error: not in the schema
    return args.country;
  },
});

const fromJsonSchema = tool({
  ...about,
  parameters: {
    type: "object",
    properties: { city: { type: "string" }, days: { type: "integer" }, unit: { enum: ["C", "F"] } },
    required: ["city"],
    additionalProperties: false,
  },
  run(args) {
    is<string>()(args.city);
    is<number | undefined>()(args.days);
    is<"C" | "F" | undefined>()(args.unit);
    // @ts-expect-error: not in the schema
    return args.country;
  },
});

// @ts-expect-error: the argument is a string
tool({ ...about, parameters: z.object({ city: z.string() }), run: (args: { city: number }) => args.city });
// @ts-expect-error: no run
tool(about);
// @ts-expect-error: no such policy
tool({ ...about, policy: "always", run: () => "" });

const options: AgentOptions = { tools: [fromZod, fromJsonSchema], rules: [{ match: "local/*", policy: "ask" }] };
const agent = new Agent(options);
is<History>()(agent.history);
// @ts-expect-error: no such option
new Agent({ modle: "misspelt" });
// @ts-expect-error: no such built-in server
new Agent({ servers: [{ builtin: "file" }] });
// @ts-expect-error: a rule is no tool
new Agent({ tools: [{ match: "*", policy: "allow" }] });
// @ts-expect-error: an approval takes a boolean
agent.resume({ approve: "yes" });

for await (const event of agent.run("Hello")) {
  is<AgentEvent>()(event);
  if (event.type === "done") is<number>()(event.usage.input);
  if (event.type === "waiting" && event.wait.type === "question") is<string[]>()(event.wait.options);
  // @ts-expect-error: not every event has text
  console.log(event.text);
}

// @ts-expect-error: a command needs a summary
const plugin: Plugin = { name: "example", commands: [{ word: "hello", run: () => "Hello" }] };
// @ts-expect-error: a platform has to post and edit
const platform: Platform = { name: "example", messageChars: 600, async start() {}, async stop() {} };
await startBot({ plugins: [plugin, (host) => ({ name: host.platforms.join() })], platforms: [platform] });
// @ts-expect-error: no such code
new SendError("broken", "It failed.");
