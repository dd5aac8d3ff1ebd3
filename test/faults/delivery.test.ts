import { sql } from "kysely";
import { expect } from "vitest";
import { says } from "../support/model.ts";
import { atRest, inStore, onBothPlatforms, teamTest } from "../support/team-test.ts";
import { unheard } from "../support/unheard.ts";
import { deferred, nextMillisecond, until } from "../support/until.ts";

const echo = ({ text }) => says(`Reply to ${text.match(/job\d+/g).at(-1)}.`);

onBothPlatforms((test, platform) => {
  test("a long answer arrives in order and once, through lost replies, 429s and 5xx", async ({ team }) => {
    const paragraphs = Array.from({ length: 4 }, (_, n) => `part${n} ${"word ".repeat(340)}`);
    const faults = ["lose-reply", "rate-limit", "server-error", undefined, "lose-reply"];
    team.chat.fault = () => {
      team.chat.expireNonces?.();
      return faults.shift();
    };
    team.model.script = () => says(paragraphs.join("\n\n"), { chunk: 10_000 });
    await team.start();
    const thread = team.mention("go");
    await thread.shows("part3");
    await atRest(team);
    expect(thread.text.match(/part\d/g)).toEqual(["part0", "part1", "part2", "part3"]);
  });

  test("two equal answers both arrive when the second post fails", async ({ team }) => {
    team.model.script = () => says("Done.");
    await team.start();
    const thread = team.mention("one");
    await thread.shows("Done.");
    const faults = ["server-error"];
    team.chat.fault = () => faults.shift();
    thread.reply("two");
    await thread.shows("Done.\nDone.");
  });

  test("a message that can never be delivered is recorded and blocks nothing", async ({ team }) => {
    const held = deferred();
    team.model.script = (request) => (request.text.includes("job1") ? held.promise : echo(request));
    await team.start({ limits: { concurrentRuns: 1 } });
    const [gone, channel] = team.chat.channels;
    team.mention("job1", { channel: gone });
    await until("the request", () => team.model.requests.length);
    unheard(team.chat, () => team.chat.removeChannel(gone));
    held.resolve(says("Too late."));
    await team.mention("job2", { channel }).shows("Reply to job2.");
    await atRest(team);
    const rows = await inStore(team, (db) => db.selectFrom("outbox").select("state").orderBy("id").execute());
    expect(rows.map(({ state }) => state)).toEqual(["undeliverable", "sent"]);
    expect(await (await fetch(`${team.url}/metrics`)).text()).toContain("threadling_outbox_undeliverable 1");
  });

  test("what was said while it was down is answered, and nothing from before its first start", async ({ team }) => {
    team.model.script = echo;
    const old = team.mention("job0", { offline: true });
    await nextMillisecond();
    await team.start();
    const [thread, dm] = [team.mention("job1"), team.dm("job2")];
    await Promise.all([thread.shows("Reply to job1."), dm.shows("Reply to job2.")]);
    await team.stop();
    thread.reply("job3", { offline: true });
    const missed = [
      team.mention("job4", { offline: true, channel: team.chat.channels[1] }),
      team.dm("job5", { offline: true }),
    ];
    await team.start();
    await Promise.all([
      thread.shows("Reply to job3."),
      missed[0].shows("Reply to job4."),
      missed[1].shows("Reply to job5."),
    ]);
    await atRest(team);
    expect([old.text, team.model.requests.length]).toEqual(["", 5]);
  });

  test("a message that the store could not take is not lost", async ({ team }) => {
    team.model.script = echo;
    await team.start();
    const run = (text) => inStore(team, (db) => sql.raw(text).execute(db));
    await run("create trigger full before insert on inbox begin select raise(fail, 'disk is full'); end");
    const thread = team.mention("job1");
    await until("the failure", () => JSON.stringify(team.log.lines).includes("disk is full"));
    expect(await inStore(team, (db) => db.selectFrom("seen").select("id").execute())).toEqual([]);
    await run("drop trigger full");
    await thread.shows("Reply to job1.");
    await atRest(team);
    expect(team.model.requests).toHaveLength(1);
  });

  if (platform === "slack") {
    test("a working sign that could not be cleared is cleared after a restart", async ({ team }) => {
      const answer = deferred();
      team.model.script = () => answer.promise;
      team.chat.callFault = (_method, { status }) => (status === "active" ? "server-error" : undefined);
      await team.start();
      const thread = team.mention("go");
      await until("the sign", () => team.chat.working(thread.spot));
      answer.resolve(says("Done."));
      await until("the failure", () => team.chat.calls.some(({ args }) => args.status === "active"));
      await team.stop();
      expect(team.chat.working(thread.spot)).toBe(true);
      team.chat.callFault = () => undefined;
      await team.start();
      await until("the sign to go", () => !team.chat.working(thread.spot));
    });

    test("a send that fails again while the run is ending is still repeated", async ({ team }) => {
      team.model.script = () => says("Done.");
      team.chat.roundTripMs = 1600;
      const faults = ["rate-limit", "rate-limit"];
      team.chat.retryAfter = 0.01;
      team.chat.fault = () => faults.shift();
      await team.start();
      const thread = team.mention("go");
      await thread.shows("Done.");
      expect(thread.messages).toHaveLength(1);
    });
    return;
  }

  test("an opening post that failed is not mistaken for another thread's equal one", async ({ team }) => {
    const [channel] = team.chat.channels;
    const secret = "a-long-enough-webhook-secret";
    team.model.script = () => says("All is well.");
    await team.start({ webhooks: [{ name: "check", secret, channel: `discord:${channel}`, prompt: "check" }] });
    for (const [n, faults] of [[], ["server-error"]].entries()) {
      team.chat.fault = () => faults.shift();
      await fetch(`${team.url}/hooks/check`, {
        method: "POST",
        headers: { authorization: `Bearer ${secret}` },
        body: "{}",
      });
      await until("the post", () => team.chat.shown({ channel }).length === n + 1);
    }
    await atRest(team);
    expect(team.chat.shown({ channel })).toHaveLength(2);
  });

  test("a live message in a thread that was archived meanwhile still becomes the answer", async ({ team }) => {
    const archived = deferred();
    team.model.script = () => says(`${"word ".repeat(20)}The end.`, { chunk: 5, beforeLast: () => archived.promise });
    await team.start();
    const thread = team.mention("go");
    await thread.withButton("Stop");
    team.chat.archive(thread.spot.thread);
    archived.resolve();
    await thread.shows("The end.");
    await atRest(team);
    expect([thread.messages.length, thread.buttons]).toEqual([1, []]);
  });
});

teamTest("slack")("replies that overtake their thread's first mention are heard, in order", async ({ team }) => {
  team.model.script = ({ text }) => says(text.includes("third") ? "Heard all." : "Heard some.");
  await team.start();
  // The catch-up would find them too.
  await until("the catch-up", () => team.chat.calls.some(({ method }) => method === "users.conversations"));
  const thread = team.mention("first", { offline: true });
  for (const text of ["second", "third"]) thread.reply(text);
  await until("the acknowledgements", () => !team.chat.delivery.unacknowledged.size);
  team.chat.redeliver(thread.first);
  await thread.shows("Heard all.");
  expect(JSON.stringify(team.model.requests.at(-1).body.messages)).toMatch(/first.*second.*third/);
});
