import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { sql } from "kysely";
import { vi } from "vitest";
import { wakeThrough } from "../../../src/bot/inbox/input.ts";
import { startTask } from "../../../src/bot/inbox/triggers.ts";
import { createCore } from "../../../src/bot/index.ts";
import { NO_HEALTH } from "../../../src/lib/no-health.ts";
import { loadSettings } from "../../../src/loader/settings.ts";
import { createModels } from "../../../src/models/index.ts";
import { localQueue } from "../../../src/queue/local.ts";
import { openStore } from "../../../src/store/open.ts";
import { memoryLog } from "../../support/log.ts";
import { Chat } from "./chat.ts";
import { Life, mortalStore } from "./life.ts";
import { Member } from "./member.ts";
import { ScriptedModel, toolbox } from "./model.ts";
import { brokenPromises } from "./promises.ts";

/** On the simulated clock. */
const PATIENCE_MS = 30_000;
const NO_METRICS = new Proxy({}, { get: () => () => {} });

/** Plays conversations on a simulated clock, so that each takes milliseconds and has the same boundaries every time. */
export class Stage {
  #dir = mkdtempSync(join(tmpdir(), "threadling-crash-"));
  #empty = join(this.#dir, "empty.db");
  #settings;
  #plays = 0;

  constructor(settings = {}) {
    this.#settings = { ...loadSettings({ cwd: this.#dir, env: {} }), ...settings };
  }

  async open() {
    const store = await openStore({ file: this.#empty });
    await sql`pragma wal_checkpoint(truncate)`.execute(store.db);
    await store.close();
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date", "performance"] });
  }

  close() {
    vi.useRealTimers();
    rmSync(this.#dir, { recursive: true, force: true });
  }

  /**
   * The bot's nth life ends at boundary number `crashes[n]`, and it is started again until the conversation is over.
   * `sabotage` takes a safeguard away: `platform` replaces methods, and `query` changes what reaches the store.
   */
  async play(conversation, crashes = [], sabotage = {}) {
    const folder = mkdtempSync(join(this.#dir, `${this.#plays++}-`));
    const file = join(folder, "threadling.db");
    copyFileSync(this.#empty, file);
    const [chat, model] = [new Chat(conversation), new ScriptedModel(conversation)];
    const world = { chat, model, member: new Member(conversation, chat, model), journal: [], log: memoryLog() };

    const lives = [];
    let rested;
    do {
      lives.push(new Life(crashes[lives.length]));
      rested = await this.#live(lives.at(-1), file, world, sabotage);
    } while (lives.at(-1).dead);
    rmSync(folder, { recursive: true });
    return { lives, shown: chat.text, broken: brokenPromises({ ...world, turns: conversation.turns, rested }) };
  }

  /** Resolves when the bot dies or has nothing left to do, with whether it came to rest. */
  async #live(life, file, { chat, model, member, journal, log }, sabotage) {
    const store = await mortalStore(file, life, sabotage.query);
    const queue = localQueue(10);
    const platform = { ...chat.platform(life), ...sabotage.platform };
    const core = createCore({
      settings: this.#settings,
      db: store.db,
      queue,
      platforms: [platform],
      models: createModels(this.#settings, log, () => model.model(life)),
      plugins: [toolbox(life, journal)],
      log,
      metrics: NO_METRICS,
      health: NO_HEALTH,
    });
    const trigger = (given) => startTask(store.db, wakeThrough(queue, log), given);
    void core.start(() => {}).then(() => member.connect(life, { ...core.inboxes.get(platform), startTask: trigger }));

    let rested = false;
    const deadline = Date.now() + PATIENCE_MS;
    for (await settle(life); !life.dead && !rested && Date.now() < deadline; await settle(life)) {
      const reached = life.boundaries.length;
      member.act();
      await settle(life);
      if (life.boundaries.length > reached || life.dead) continue;
      rested = member.done && !(await store.isBusy());
      if (!rested) vi.advanceTimersToNextTimer();
    }
    vi.clearAllTimers();
    await store.abandon();
    return rested;
  }
}

/** Lets the bot do all that it can without time passing. */
async function settle(life) {
  let reached;
  do {
    reached = life.boundaries.length;
    // The SQLite driver serves its callers only as the event loop turns.
    for (let turn = 0; turn < 20; turn++) await setImmediate();
  } while (life.boundaries.length > reached);
}
