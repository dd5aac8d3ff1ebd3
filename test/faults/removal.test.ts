// Over random histories: removed text reaches no later model request and is not in the store, and no other text is lost.
// REMOVAL_SEEDS=1,2,3 plays other histories.
import { describe, expect } from "vitest";
import { eraseAndRecord } from "../../src/store/erase/record.ts";
import { removeOldThreads } from "../../src/store/retention.ts";
import { says, uses } from "../support/model.ts";
import { storedText } from "../support/stored.ts";
import { PLATFORMS } from "../support/team.ts";
import { atRest, inStore, teamTest } from "../support/team-test.ts";
import { unheard } from "../support/unheard.ts";
import { until } from "../support/until.ts";
import { Dice } from "./crash/dice.ts";

const STEPS = 24;
const TOKEN = /zq\d+x/g;
const tokensIn = (text) => [...new Set(text.match(TOKEN) ?? [])];

/** Each text and file holds a token of its own, and the model repeats every token that it has read, wherever it can. */
class Story {
  threads = [];
  /** The messages that are still in the chat. */
  live = [];
  paths = [];
  #count = 1000;
  /** For each removed token, the number of the first model request that must not have it. */
  #removed = new Map();

  constructor(team, dice) {
    Object.assign(this, { team, dice });
  }

  #token() {
    return `zq${this.#count++}x`;
  }

  #say(thread, { mention, as, filler = "" }) {
    const [token, fileToken] = [this.#token(), this.dice.chance(0.3) ? this.#token() : undefined];
    const options = { mention, as, files: fileToken && [{ name: "data.txt", data: fileToken }] };
    const opened = thread ? undefined : this.team.post(`${token} ${filler}`, options);
    const said = opened?.first ?? thread.reply(`${token} ${filler}`, options);
    if (opened) this.threads.push(opened);
    this.live.push({ said, thread: thread ?? opened, token, fileToken, mention, as });
    return thread ?? opened;
  }

  #call(text) {
    const [all, path] = [tokensIn(text).join(" and "), `out-${this.#count++}.txt`];
    const known = this.paths.length ? this.dice.pick(this.paths) : undefined;
    const call = this.dice.pick([
      ["files__write_file", { path, content: all }],
      ["code__run", { code: `files.write("${path}", "${all}"); return "${all}"` }],
      ["remember", { note: `Note ${this.#count} has ${tokensIn(text).at(-1)}` }],
      ["chat__read", {}],
      known ? ["files__read_text_file", { path: known }] : ["chat__read", {}],
    ]);
    if (JSON.stringify(call).includes(path)) this.paths.push(path);
    return call;
  }

  /** `crash`: the bot is cut off during the task's first model request. */
  async ask(thread, { crash = false, filler, calls = true } = {}) {
    const { team } = this;
    const mark = `Answer ${this.#count++}.`;
    let [hasCalled, isHeld] = [!calls, false];
    team.model.script = ({ body, tools }) => {
      const text = JSON.stringify(body.messages);
      if (!tools.length) return says(`Summary: ${tokensIn(text).join(" and ")}`);
      if (crash && !isHeld) {
        isHeld = true;
        return says("Never sent.", { delayMs: 60_000 });
      }
      if (hasCalled) return says(`${mark} ${tokensIn(text).join(" and ")}`);
      hasCalled = true;
      return uses(this.#call(text));
    };
    const asked = this.#say(thread, { mention: true, as: team.people.member, filler });
    if (crash) await until("the request", () => isHeld).then(() => team.start());
    await until(mark, async () => {
      if (asked.buttons.includes("Approve")) await asked.press("Approve");
      return asked.text.includes(mark);
    });
    await atRest(team);
  }

  /** How often each token that is still in the chat is stored. Summaries, prompts and the text index are made anew, so they are left out. */
  async #census() {
    const isKept = (table, row) => !["threads", "passages"].includes(table) && row.kind !== "summary";
    const text = await storedText(this.team, isKept);
    const tokens = this.live.flatMap(({ token, fileToken }) => [token, fileToken ?? []].flat());
    return new Map(tokens.map((token) => [token, text.split(token).length - 1]));
  }

  async #remove(tokens, act) {
    const before = await this.#census();
    const from = this.team.model.requests.length;
    await act();
    for (const token of tokens) this.#removed.set(token, from);
    const left = async () => {
      const text = await storedText(this.team);
      const found = [...text.matchAll(TOKEN)].filter(([token]) => this.#removed.has(token));
      return found.map(({ index }) => text.slice(Math.max(0, index - 300), index + 100));
    };
    await until("the text to be gone", async () => !(await left()).length).catch(async () =>
      expect(await left()).toEqual([]),
    );
    await atRest(this.team);
    const after = await this.#census();
    expect([...before].filter(([token, count]) => after.get(token) < count)).toEqual([]);
  }

  async change() {
    const { team, dice } = this;
    const message = dice.pick(this.live);
    const { said, thread, token, fileToken, mention } = message;
    const kind = dice.pick(["delete", "edit", ...(fileToken ? ["file"] : [])]);
    const act = () => {
      if (kind === "delete") team.chat.remove(said);
      else if (kind === "edit") team.chat.edit(said, message.token, { mention });
      else team.chat.removeFiles(said);
    };
    if (kind === "delete") this.live = this.live.filter((one) => one !== message);
    else Object.assign(message, kind === "edit" ? { token: this.#token() } : { fileToken: undefined });
    const tokens = { delete: [token, fileToken], edit: [token], file: [fileToken] }[kind];
    if (dice.chance(0.7) || !this.threads.includes(thread)) return this.#remove(tokens, act);
    await this.#remove(tokens, async () => {
      await team.stop();
      unheard(team.chat, act);
      await team.start();
      for (const one of new Set([thread, ...this.threads])) await this.ask(one, { calls: false });
    });
  }

  async erase() {
    const { team } = this;
    const theirs = this.live.filter(({ as }) => as === team.people.colleague);
    this.live = this.live.filter((message) => !theirs.includes(message));
    const erasure = { kind: "person", platform: team.chat.name, person: team.people.colleague };
    await this.#remove(
      theirs.flatMap(({ token, fileToken }) => [token, fileToken]),
      () => inStore(team, (db) => eraseAndRecord(db, team.env.DATA_DIR, erasure)),
    );
  }

  /** Retention removes a thread. Its messages are still in the chat, and can be changed there. */
  async expire(thread) {
    const { team } = this;
    this.threads = this.threads.filter((one) => one !== thread);
    await inStore(team, async (db) => {
      const id = `${team.chat.name}:${thread.spot.channel}:${thread.spot.thread}`;
      await db.updateTable("threads").set({ active_at: 1 }).where("id", "=", id).execute();
      await removeOldThreads(db, { dataDir: team.env.DATA_DIR, limits: { retentionDays: 1 }, channels: {} });
    });
  }

  async step() {
    const { dice, team } = this;
    const thread = this.threads.length < 3 && dice.chance(0.3) ? undefined : dice.pick(this.threads);
    const move =
      thread && this.live.length
        ? dice.pick(["ask", "ask", "aside", "long", "crash", "change", "change", "erase", "expire"])
        : "ask";
    if (move === "change" || move === "erase") return this[move]();
    if (move === "expire") return this.expire(thread);
    if (move === "aside") this.#say(thread, { as: team.people.colleague });
    await this.ask(thread, { crash: move === "crash", filler: move === "long" ? "so on ".repeat(1500) : undefined });
  }

  get leaks() {
    const { requests } = this.team.model;
    const isSent = ([token, from]) =>
      token && requests.slice(from).some(({ body }) => JSON.stringify(body).includes(token));
    return [...this.#removed].filter(isSent);
  }
}

describe.each(PLATFORMS)("on %s", (platform) => {
  const seeds = (process.env.REMOVAL_SEEDS ?? "2").split(",");
  teamTest(platform).for(seeds)(
    "history %s loses what was removed, and nothing else",
    { timeout: 300_000 },
    async (seed, { team }) => {
      const servers = ["files", "code", "chat"].map((builtin) => ({ builtin }));
      await team.start({ servers, contextTokens: 12_000, limits: { requestsPerMinute: 1000 } });
      const story = new Story(team, new Dice(seed, platform));
      for (let step = 0; step < STEPS; step++) await story.step();
      expect(story.leaks).toEqual([]);
    },
  );
});
