import { expect } from "vitest";
import { says, uses } from "../support/model.ts";
import { onBothPlatforms } from "../support/team-test.ts";

const asking =
  (properties, required = []) =>
  ({ results }) =>
    results.length ? says("Thanks.") : uses(["ops__ask", { schema: { type: "object", properties, required } }]);
const answerOf = (team) => JSON.parse(team.model.requests.at(-1).results[0]);
const SIZE = { size: { type: "string", enum: ["small", "large"] } };

onBothPlatforms((test) => {
  test("a single choice is buttons, for the task's starter", async ({ team }) => {
    team.model.script = asking(SIZE);
    await team.start();
    const thread = team.mention("make one");
    await thread.press("small", team.people.colleague);
    await team.note(team.people.colleague, /Only the person who started/);
    await thread.press("large");
    await thread.shows("Thanks.");
    expect(answerOf(team)).toEqual({ action: "accept", content: { size: "large" } });
    expect(thread.buttons).toEqual([]);
  });

  test("several fields are a form, with validation and defaults", async ({ team }) => {
    team.model.script = asking(
      {
        name: { type: "string", title: "Name", minLength: 2 },
        mail: { type: "string", title: "Mail", format: "email" },
        cores: { type: "integer", title: "Cores", minimum: 1, maximum: 8 },
        region: { type: "string", title: "Region", default: "north" },
        note: { type: "string", title: "Note" },
        backup: { type: "boolean", title: "Backup", default: true },
        day: { type: "string", title: "Day", format: "date" },
      },
      ["name", "cores"],
    );
    await team.start();
    const thread = team.mention("make one");
    const good = { Name: "db", Mail: "ops@example.com", Cores: "4", Day: "2027-01-31" };
    expect(await thread.fill("Fill in", { ...good, Cores: "12" })).toEqual([expect.stringContaining("8 or less")]);
    expect(await thread.fill("Fill in", good)).toEqual([]);
    await thread.shows("Thanks.");
    const content = { name: "db", mail: "ops@example.com", cores: 4, region: "north", backup: true, day: "2027-01-31" };
    expect(answerOf(team)).toEqual({ action: "accept", content });
  });

  test.for(["Decline", "Cancel"])("%s reaches the server", async (label, { team }) => {
    team.model.script = asking(SIZE);
    await team.start();
    const thread = team.mention("make one");
    await thread.press(label);
    await thread.shows("Thanks.");
    expect(answerOf(team)).toEqual({ action: label.toLowerCase() });
  });

  test("a stop closes an open form", async ({ team }) => {
    team.model.script = asking(SIZE);
    await team.start();
    const thread = team.mention("make one");
    await thread.withButton("large");
    thread.reply("stop");
    await thread.shows("Stopped by member.");
    expect(thread.buttons).toEqual([]);
  });

  test("progress moves the call's line", async ({ team }) => {
    team.model.script = () => uses(["ops__wait", { ms: 50_000 }]);
    await team.start();
    await team.mention("wait").shows(/⋯ Wait · `?\d+/);
  });
});
