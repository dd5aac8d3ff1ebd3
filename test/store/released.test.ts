import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, onTestFinished, vi } from "vitest";
import { startApp } from "../../src/app.ts";
import { loadSettings } from "../../src/config/index.ts";
import { says } from "../support/model.ts";
import { teamTest } from "../support/team-test.ts";
import { until } from "../support/until.ts";

/** Stands in for the workspace that the fixture was written in, and keeps what it is sent. */
function recordingSlack() {
  const texts = [];
  return {
    texts,
    name: "slack",
    limits: { messageChars: 3000, editIntervalMs: 3000, draftsPerMinute: 0 },
    async start(inbox) {
      this.inbox = inbox;
    },
    stop: async () => {},
    status: async () => {},
    health: () => ({ ok: false }),
    format: (text) => text,
    post: async (_place, { text }) => String(texts.push(text)),
    edit: async (_place, _id, { text }) => void texts.push(text),
  };
}

teamTest("slack").for([1])(
  "a store of format %i opens whole, and its waits can be settled",
  async (format, { team }) => {
    mkdirSync(team.env.DATA_DIR);
    const file = new Database(join(team.env.DATA_DIR, "threadling.db"));
    file.exec(readFileSync(`test/fixtures/format-${format}.sql`, "utf8"));
    const waits = file.prepare("select waits.id, kind, at, place from waits join threads on threads.id = thread").all();
    file.close();
    // The approval would have lapsed by now.
    vi.useFakeTimers({ toFake: ["Date"], now: waits[0].at + 60_000, shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());

    team.model.script = ({ text }) =>
      says(/book a trip.*Oslo/s.test(text) ? "Booked." : /ship it.*changed prod/s.test(text) ? "Shipped." : "Lost.");
    const slack = recordingSlack();
    const settings = loadSettings({ cwd: team.dir, env: await team.configure() });
    team.app = await startApp(settings, { log: team.log, platforms: [slack] });
    const person = { id: team.people.member, name: "member", standing: "member", groups: [] };
    for (const { id, kind, place } of waits) {
      const action = `wait:${id}:${{ question: "1", approval: "approve" }[kind]}`;
      expect(await slack.inbox.click({ place: JSON.parse(place), person, action })).toBeUndefined();
    }
    await until("both answers", () => ["Booked.", "Shipped."].every((answer) => slack.texts.join().includes(answer)));
    expect(slack.texts.join()).toMatch(/Approved by member/);
    expect(team.calls("change")).toHaveLength(1);

    const listed = async (word) => JSON.stringify(await slack.inbox.command(word, JSON.parse(waits[0].place), person));
    expect(await listed("notes")).toContain("Thursdays");
    expect(await listed("playbooks")).toContain("release-check");
    expect(await listed("schedules")).toContain("yearly review");
  },
);
