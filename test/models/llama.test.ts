import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { OVERFLOW } from "../../src/agent/model.ts";
import { createModel } from "../../src/models/index.ts";
import { APIS } from "../../src/models/settings.ts";
import { memoryLog } from "../support/log.ts";
import { freePort } from "../support/loopback.ts";
import { testWith } from "../support/programs.ts";
import { until } from "../support/until.ts";
import { after, drain, requestOf, tool, user } from "./harness.ts";
import { tinyModel } from "./tiny-gguf.ts";

/** As it stands, each of these properties has llama.cpp refuse the whole request. */
const AWKWARD = tool("awkward", {
  type: "object",
  properties: {
    unanchored: { type: "string", pattern: "abc" },
    anything: true,
    dangling: { $ref: "#/$defs/gone" },
    recursive: { $ref: "#" },
    untyped: { type: "any" },
    pair: { type: "array", prefixItems: [{ type: "string" }], items: false },
  },
});

describe.each(APIS)("through its %s API", (api) => {
  testWith("llama-server")(
    "llama.cpp calls a tool, answers, and has its refusals understood",
    async (program, context) => {
      const folder = mkdtempSync(join(tmpdir(), "threadling-llama-"));
      const file = join(folder, "tiny.gguf");
      writeFileSync(file, tinyModel("lookup", { key: "rate" }, ["The rate", " is", " four."]));
      const port = await freePort();
      const flags = `--host 127.0.0.1 --port ${port} --offline --jinja -c 4096 -np 1 -t 1`.split(" ");
      const server = spawn(program, ["-m", file, ...flags], { stdio: "ignore" });
      context.onTestFinished(() => {
        server.kill("SIGKILL");
        rmSync(folder, { recursive: true, force: true });
      });
      const endpointUrl = `http://127.0.0.1:${port}`;
      await until("llama-server", async () => (await fetch(`${endpointUrl}/health`).catch(() => {}))?.ok);
      const model = createModel({ id: "tiny", endpointUrl, api }, memoryLog());
      const tools = [tool("lookup"), tool("bare", {}), AWKWARD];
      const ask = (messages) => drain(model.stream(requestOf({ messages, tools }), context.signal));

      const question = [user("What is the rate? \ud83d")];
      const first = await ask(question);
      expect(first).toMatchObject({ text: "", calls: [{ name: "lookup", args: { key: "rate" } }] });
      const second = await ask(after(first, question));
      expect(second).toMatchObject({ text: "The rate is four.", shown: "The rate is four.", calls: [] });
      expect(second.usage).toEqual({ input: expect.any(Number), cached: expect.any(Number), output: 4 });

      const answered = [...after(second, after(first, question)), user("And now?")];
      expect((await ask(answered)).usage.input).toBeGreaterThan(second.usage.input);

      await expect(ask([user("x".repeat(5000))])).rejects.toMatchObject({ code: OVERFLOW });
      const images = [{ type: "image/png", base64: "AAAA" }];
      await expect(ask([{ ...user("look"), images }])).rejects.toMatchObject({ code: "model-vision" });
    },
  );
});
