// Made-up tasks, stored as the bot stores them, for the console's tests and benchmark.

import { randomId } from "../../src/lib/ids.ts";
import { DAY, HOUR, SECOND } from "../../src/lib/limits.ts";
import { localTime } from "../../src/lib/time.ts";
import { addressOf } from "../../src/store/place.ts";

export const MODELS = {
  main: { id: "large-model", price: { input: 3, cachedInput: 0.3, output: 15 }, fallback: "small" },
  small: { id: "small-model", price: { input: 0.8, cachedInput: 0.08, output: 4 } },
};

/** Each has a request, the calls that it takes with their results, and the answer. */
const STORIES = [
  {
    request: "Why did checkout get slow after this morning's release?",
    calls: [
      ["search_logs", { service: "checkout", level: "warn" }, "412 × slow query: select from carts where owner = $1"],
      ["run_query", { sql: "select indexname from pg_indexes where tablename = 'carts'" }, "carts_pkey"],
    ],
    answer:
      "The release dropped the index on carts.owner, so each checkout reads the whole table. Adding it back should fix it.",
  },
  {
    request: "Deploy the search service to staging",
    calls: [
      ["deploy", { service: "search", target: "staging" }, "search 4.18.2 is live on staging. 6 of 6 pods are ready."],
    ],
    answer: "Search 4.18.2 is on staging, and all six pods are ready.",
  },
  {
    request: "How many trials became paying customers last month?",
    calls: [["run_query", { sql: "select count(*), sum(paid) from trials where month = last_month()" }, "1840, 221"]],
    answer: "221 of 1,840 trials, which is 12%.",
  },
  {
    request: "Which tickets about invoices are still open?",
    agent: "support",
    calls: [["find_tickets", { text: "invoice", state: "open" }, "4411 Wrong tax number\n4420 Charged twice"]],
    answer: "Two: 4411 has a wrong tax number, and in 4420 a customer was charged twice.",
  },
  {
    request: "Draft a reply to the customer who was charged twice",
    agent: "support",
    calls: [["find_tickets", { id: 4420 }, "Charged twice on the 3rd. A refund was issued on the 5th."]],
    answer: "We are sorry for the second charge. It was refunded on the 5th, and should reach your card within a week.",
  },
  {
    request: "Summarise this thread for someone who was away",
    calls: [],
    answer: "The launch moves to Thursday, since the load test is not done.",
  },
  {
    request: "Are the nightly exports failing again?",
    calls: [["search_logs", { service: "exports", level: "error" }, "No matching lines in the last 24 hours."]],
    answer: "No. The last 24 hours have no errors from the exports.",
  },
];

const FAILURE = {
  code: "model-rate-limit",
  message: "The model's provider is limiting requests. Press Retry in a minute.",
};

/** The same numbers at each run. */
function randomNumbers() {
  let state = 7;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/** Oldest first. Weekends are quiet, and use grows. */
function startTimes(random, tasks, days) {
  const [times, now] = [[], Date.now() - HOUR / 4];
  while (times.length < tasks) {
    const age = random();
    const at = Math.round(now - age * days * DAY);
    if (random() < (new Date(at).getUTCDay() % 6 ? 1 : 0.2) * (1 - age * 0.6)) times.push(at);
  }
  return times.sort((a, b) => a - b);
}

/** One task's entries, each with the milliseconds that it took. */
function entriesOf(random, { task, story, person, at, fails }) {
  const { id: model, price } = story.agent ? MODELS.small : MODELS.main;
  const reply = (text, calls, step) => {
    const [input, output] = [Math.round(3000 + step * 1500 + random() * 6000), Math.round(60 + random() * 400)];
    const cached = step ? 2800 : 0;
    const cost = ((input - cached) * price.input + cached * price.cachedInput + output * price.output) / 1e6;
    return {
      kind: "reply",
      text,
      calls,
      model,
      ms: Math.round(900 + random() * 3000),
      usage: { input, output, cached, cost },
    };
  };
  const author = { id: person.id, name: person.name };
  const entries = [{ kind: "message", author, sent: localTime(at), request: true, text: story.request }];
  if (fails) return [...entries, { kind: "ended", said: "(error)", error: FAILURE }];
  for (const [step, [name, args, text]] of story.calls.entries()) {
    const callId = `call_${step}`;
    entries.push(
      reply("", [{ id: callId, name, args }], step),
      ...(name === "deploy" ? [{ kind: "decision", callId, by: person, approved: true }] : []),
      { kind: "started", callId, tool: `local/${name}`, readOnly: name !== "deploy" },
      { kind: "result", callId, outcome: "ok", text, ms: Math.round(80 + random() * 900) },
    );
  }
  entries.push(reply(story.answer, [], story.calls.length));
  if (random() < 0.15)
    entries.push({ kind: "feedback", by: author, vote: random() < 0.8 ? "up" : "down", message: "1", task });
  return entries;
}

async function insert(db, table, rows) {
  for (let from = 0; from < rows.length; from += 500) {
    await db
      .insertInto(table)
      .values(rows.slice(from, from + 500))
      .execute();
  }
}

/** Stores that many finished tasks, spread over the last days, the places and the people. */
export async function addActivity(db, { tasks, days, places, people }) {
  const random = randomNumbers();
  /** The first of a list comes up most often. */
  const pick = (list) => list[Math.floor(random() ** 1.5 * list.length)];
  const usage = new Map();

  function rowsOf(at) {
    const [task, story, person] = [randomId(), pick(STORIES), pick(people)];
    const place = { ...pick(places), thread: `${Math.floor(at / SECOND)}.${Math.floor(100_000 + random() * 899_999)}` };
    const { platform, channel } = place;
    const [thread, fails] = [addressOf(place), random() < 0.04];
    const entries = entriesOf(random, { task, story, person, at, fails });
    const spent = { tokens: 0, cost: 0 };
    let now = at;
    const history = entries.map((entry, seq) => {
      now += entry.ms ?? 0;
      const row = { thread, seq, at: now, task, person: person.id, kind: entry.kind, data: JSON.stringify(entry) };
      return { ...row, author: (entry.author ?? entry.by)?.id ?? null, request: Number(entry.request ?? 0) };
    });
    for (const { model, usage: used } of entries.filter(({ kind }) => kind === "reply")) {
      const day = new Date(at).toISOString().slice(0, 10);
      const key = {
        day,
        channel: `${platform}:${channel}`,
        person: `${platform}:${person.id}`,
        agent: story.agent ?? "",
        model,
      };
      const row = usage.get(JSON.stringify(key)) ?? { ...key, tokens: 0, cached: 0, unpriced: 0, cost: 0 };
      usage.set(JSON.stringify(key), row);
      row.cached += used.cached;
      for (const sum of [row, spent]) {
        sum.tokens += used.input + used.output;
        sum.cost += used.cost;
      }
    }
    const json = {
      place,
      participants: [person.id],
      state: { status: "idle" },
      session: { from: 0, agent: { steps: 0 }, grants: [] },
      reply: { from: entries.length },
    };
    const columns = Object.fromEntries(Object.entries(json).map(([name, value]) => [name, JSON.stringify(value)]));
    const outcome = fails ? "error" : "answered";
    return {
      threads: { id: thread, address: thread, platform, channel, ...columns, created_at: at, active_at: now },
      tasks: {
        id: task,
        thread,
        person: person.id,
        agent: story.agent ?? null,
        started_at: at,
        ended_at: now,
        outcome,
        ...spent,
      },
      history,
    };
  }

  const times = startTimes(random, tasks, days);
  await db.transaction().execute(async (trx) => {
    while (times.length) {
      const batch = times.splice(0, 500).map(rowsOf);
      for (const table of ["threads", "tasks", "history"])
        await insert(
          trx,
          table,
          batch.flatMap((rows) => rows[table]),
        );
    }
    await insert(trx, "usage", [...usage.values()]);
  });
}
