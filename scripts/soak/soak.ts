import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DAY, HOUR, SECOND } from "../../src/lib/limits.ts";
import { locationOf, openStore } from "../../src/store/open.ts";
import { Dice } from "../../test/faults/crash/dice.ts";
import { startDiscord } from "../../test/support/discord/index.ts";
import { says } from "../../test/support/model.ts";
import { Team } from "../../test/support/team.ts";
import { unheard } from "../../test/support/unheard.ts";
import { audit, firingsOf, stillStored } from "./audit.ts";
import { Fleet } from "./fleet.ts";
import { serveBuilds } from "./pauses.ts";
import { startPostgres } from "./postgres.ts";
import { agentFor, SCHEDULE, Task } from "./tasks.ts";
import { Weather } from "./weather.ts";

/** Longer than the queue's lock, so that the others take over. */
const FREEZE_MS = 9 * SECOND;
/** Once the faults have ended. It exceeds the outbox's longest pause. */
const PATIENCE_MS = 90 * SECOND;
/** Past the catch-up's day, yet short of the three days after which an approval lapses. */
const JUMPS_MS = [2 * DAY, 3 * HOUR, -2 * HOUR];
const MOST_OPEN = 25;

/** Resolves when the probe holds, or the time is up. */
async function within(ms, probe) {
  const deadline = Date.now() + ms;
  while (!(await probe()) && Date.now() < deadline) await sleep(50);
}

/** Rounds of tasks, each with one blow to the bot while it works, and then an audit of what the threads show. */
export class Soak {
  #begun = [];

  constructor(options) {
    this.options = options;
    this.dice = new Dice(options.seed, "blows");
  }

  async open() {
    const { seed, tasks, replicas, entry, kinds } = this.options;
    this.team = await Team.gather("slack");
    this.chats = [this.team.chat, await startDiscord()];
    this.postgres = replicas > 1 ? await startPostgres() : undefined;
    Object.assign(this.team.env, this.chats[1].env, this.postgres && { DATABASE_URL: this.postgres.url });
    this.builds = await serveBuilds();
    const env = await this.team.configure(agentFor(this.chats, [...this.team.agent.servers, ...this.builds.entries]));
    this.fleet = new Fleet({ entry, dir: this.team.dir, env, log: join(this.team.dir, "bots.log") });

    this.weather = new Weather(new Dice(seed, "weather"), this.chats);
    this.tasks = Array.from({ length: tasks }, (_, n) => new Task(n, this.chats, new Dice(seed, "task", n), kinds));
    this.team.model.script = (request) => {
      const task = this.tasks[/task-(\d+)-x/.exec(request.text)?.[1]];
      return this.weather.spoil(task ? task.replyTo(request) : says(SCHEDULE.answer, { delayMs: 200 }));
    };
    this.startedAt = Date.now();
    await Promise.all(Array.from({ length: replicas }, (_, n) => this.fleet.start(n)));
  }

  get #open() {
    return this.#begun.filter((task) => !task.done);
  }

  async run(onRound) {
    const people = setInterval(() => {
      for (const task of this.#open) task.attend(this.#anyReplica().url);
    }, 100);
    const blows = this.#blows();
    this.weather.rough = true;
    for (const [round, blow] of blows.entries()) {
      // Tasks that look lost must not hold up the rest.
      const recent = () => this.#open.filter((task) => Date.now() - task.beganAt < 20 * SECOND);
      await within(20 * SECOND, () => recent().length <= MOST_OPEN);
      const share = Math.ceil((this.tasks.length * (round + 1)) / blows.length) - this.#begun.length;
      await Promise.all([this.#begin(share), sleep(this.dice.below(SECOND)).then(blow)]);
      onRound(round + 1, blows.length, this.#begun.length - this.#open.length);
    }
    this.weather.rough = false;
    await within(PATIENCE_MS, async () => {
      await this.#deleteWhileDown();
      await this.#erase();
      return !this.#open.length;
    });
    clearInterval(people);
    return this.#audit();
  }

  #anyReplica() {
    return this.fleet.replicas[Math.floor(Date.now() / 100) % this.options.replicas];
  }

  /** Spread over two seconds, so that some arrive while the bot is down. */
  async #begin(share) {
    for (const task of this.tasks.slice(this.#begun.length, this.#begun.length + share)) {
      task.begin();
      this.#begun.push(task);
      await sleep((2 * SECOND) / share);
    }
  }

  #blows() {
    const { kills } = this.options;
    const some = (number, blow) => Array(Math.ceil(number)).fill(blow);
    const forReplicas = [
      ...some(kills / 15, () => this.#restartDatabase()),
      ...some(kills / 25, () => this.#rollReplicas()),
      ...some(kills / 15, () => this.#freeze()),
    ];
    return this.dice.shuffle([
      ...some(kills, () => this.#kill()),
      ...some(1 + kills / 5, () => this.#dropSockets()),
      ...some(1 + kills / 5, () => this.#reload()),
      ...some(kills / 10, () => this.#deleteWhileDown()),
      ...some(kills / 10, () => this.#erase()),
      ...JUMPS_MS.flatMap((ms) => some(kills / 25, () => this.#jumpClock(ms))),
      ...(this.postgres ? forReplicas : []),
    ]);
  }

  /** Strikes while a post, an edit, a model request or a write is in flight: the one drawn or, failing that, any. */
  async #midWork(name, strike) {
    const kinds = ["post", "edit", "model", "write"];
    const drawn = this.dice.pick(kinds);
    const from = Date.now();
    const moment = new Promise((resolve) => {
      const consider = (kind) => {
        if (kind !== drawn && Date.now() - from < 2 * SECOND) return;
        this.weather.removeAllListeners();
        resolve({ struck: strike() });
      };
      for (const kind of kinds) this.weather.on(kind, () => consider(kind));
    });
    let writes = this.team.calls("change").length;
    const journal = setInterval(() => {
      if (writes < this.team.calls("change").length) this.weather.emit("write");
      writes = this.team.calls("change").length;
    }, 50);
    // The schedules see to it that there is always more work.
    const result = await Promise.race([moment, sleep(PATIENCE_MS, undefined, { ref: false })]);
    clearInterval(journal);
    if (!result) throw new Error("The bot has stopped working.");
    this.weather.count(name);
    await result.struck;
  }

  async #kill() {
    const n = this.dice.below(this.options.replicas);
    await this.#midWork("kills", () => this.fleet.kill(n));
    await this.fleet.start(n);
  }

  /** No replica gets the events. */
  async #deleteWhileDown() {
    const tasks = this.#open.filter((task) => task.awaits("deletion"));
    if (!tasks.length) return;
    this.weather.count("outages with deletions");
    await this.fleet.kill(0);
    for (const { chat, thread } of tasks) unheard(chat, () => chat.remove(thread.first));
    await this.fleet.start(0);
    for (const task of tasks) task.askAgain();
  }

  /** `threadling erase`, beside the running bot. */
  async #erase() {
    for (const chat of this.chats) {
      const tasks = this.#open.filter((task) => task.chat === chat && task.awaits("erasure"));
      if (!tasks.length) continue;
      this.weather.count("erasures");
      await this.fleet.command("erase", "--yes", "--person", `${chat.name}:${chat.people.colleague}`);
      for (const task of tasks) task.askAgain();
    }
  }

  #dropSockets() {
    return this.#midWork("drops of every socket", () => {
      this.fleet.note("the sockets drop");
      for (const chat of this.chats) chat.dropConnections();
    });
  }

  /** The entries of two tool servers change each time, so they are replaced under their calls and tasks. */
  #reload() {
    return this.#midWork("reloads", async () => {
      this.team.agent.servers[0].env = { RELOADED_AT: String(Date.now()) };
      this.team.agent.servers[1].headers = { "x-reloaded-at": String(Date.now()) };
      await this.team.configure();
      this.fleet.note("the settings are reloaded");
      for (const bot of this.fleet.replicas) bot.signal("SIGHUP");
    });
  }

  /** Half the jumps bring a restart too, as when a machine boots with a wrong clock. */
  #jumpClock(offsetMs) {
    const restarts = this.dice.chance(0.5);
    return this.#midWork("clock jumps", async () => {
      this.fleet.setClock(offsetMs);
      if (restarts) await this.fleet.kill(0).then(() => this.fleet.start(0));
      await sleep(SCHEDULE.everySeconds * SECOND + SECOND);
      this.fleet.setClock(0);
    });
  }

  #freeze() {
    const n = this.dice.below(this.options.replicas);
    return this.#midWork("freezes", () => this.fleet.freeze(n, FREEZE_MS));
  }

  #rollReplicas() {
    return this.#midWork("rolling restarts", async () => {
      for (const n of this.fleet.replicas.keys()) await this.fleet.terminate(n).then(() => this.fleet.start(n));
    });
  }

  #restartDatabase() {
    const mode = this.dice.pick(["fast", "immediate"]);
    return this.#midWork("database restarts", async () => {
      this.fleet.note(`the database stops (${mode})`);
      await this.postgres.stop(mode);
      await sleep(2 * SECOND);
      await this.postgres.start();
      this.fleet.note("the database is back");
    });
  }

  /** Judges at a moment when no thread has work and no schedule has just fired. A sign may take a while to fade. */
  async #audit() {
    const { DATA_DIR: dataDir, DATABASE_URL: databaseUrl } = this.team.env;
    const { db, close } = await openStore(locationOf({ dataDir, databaseUrl }));
    const fired = () => firingsOf(db, this.chats);
    const busy = () => db.selectFrom("threads").select("id").where("due_at", "is not", null).execute();
    let findings;
    await within(PATIENCE_MS / 3, async () => {
      this.fired = await fired();
      const unfinished = (await busy()).map(({ id }) => id);
      findings = {
        ...audit(this),
        "deleted or erased text still stored": await stillStored(db, this.tasks),
        "threads that never came to rest": unfinished,
      };
      const steady = String(this.fired) === String(await fired());
      if (steady && Object.values(findings).every((cases) => !cases.length)) return true;
      await sleep(SECOND);
    });
    await close();
    await Promise.all(this.fleet.replicas.map((_, n) => this.fleet.terminate(n)));
    return findings;
  }
}
