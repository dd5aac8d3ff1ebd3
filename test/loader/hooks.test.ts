import { expect, onTestFinished } from "vitest";
import { tool } from "../../src/index.ts";
import { LIMITS } from "../../src/lib/limits.ts";
import { call, openingPrompt } from "../plugins/harness.ts";
import { teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";

// Discord has no time zones, so `timezoneOf` is called there.
const test = teamTest("discord");

const throws = () => {
  throw new Error("No luck with the-model-key.");
};
const hangs = () => new Promise(() => {});

async function startWith(team, hooks) {
  const { wrapperMs } = LIMITS;
  LIMITS.wrapperMs = 200;
  onTestFinished(() => {
    LIMITS.wrapperMs = wrapperMs;
  });
  await team.start({ servers: [] }, { plugins: [{ name: "faulty", ...hooks }] });
}

test("a plug-in may be an instance of a class with private fields", async ({ team }) => {
  class Greeter {
    name = "greeter";
    #word = "Servus";
    prompt() {
      return `Say ${this.#word}.`;
    }
    tools() {
      return { tools: [tool({ name: "greet", description: "Greets.", readOnly: true, run: () => this.#word })] };
    }
    get commands() {
      return [{ word: "greet", summary: "Greets", run: () => this.#word }];
    }
  }
  await team.start({ servers: [] }, { plugins: [new Greeter()] });
  expect(await openingPrompt(team)).toContain("Say Servus.");
  expect(await call(team, "greet", {})).toBe("Servus");
  await team.mention("greet").shows("Servus");
});

test.for([
  ["tools", "throws", throws, "No luck"],
  ["tools", "gives a bare list", () => [], "It must give { tools }"],
  ["prompt", "throws", throws, "No luck"],
  ["prompt", "gives an object", () => ({}), "It did not give text"],
  ["instructions", "hangs", hangs, "It took over"],
])("the thread is told if `%s` %s", async ([key, , hook, cause], { team }) => {
  await startWith(team, { [key]: hook });
  const thread = team.mention("hello");
  await thread.shows(cause);
  expect(thread.text).toContain(`The plug-in faulty failed: \`${key}\``);
  expect(thread.text).not.toContain("the-model-key");
});

test.for([
  ["throws", throws],
  ["hangs", hangs],
])("a message is answered if `timezoneOf` %s", async ([, timezoneOf], { team }) => {
  await startWith(team, { timezoneOf });
  await openingPrompt(team);
  expect(team.model.requests.at(-1).body.messages[1].content).toContain("UTC");
});

test("a reload ends if `reload` hangs", async ({ team }) => {
  await startWith(team, { reload: hangs });
  expect(await team.reload()).toEqual([]);
});

test.for([
  ["`onRun`", async () => throws()],
  ["the function that `onRun` returns", () => async () => throws()],
])("a rejection of %s is logged", async ([, onRun], { team }) => {
  await startWith(team, { onRun });
  await openingPrompt(team);
  await until("the warning", () =>
    team.log.lines.some((line) => /onRun failed.*No luck|No luck.*onRun failed/.test(JSON.stringify(line))),
  );
});
