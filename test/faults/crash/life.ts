import { CompiledQuery, Kysely } from "kysely";
import { sqliteDialect } from "../../../src/store/sqlite.ts";

const NEVER = new Promise(() => {});

/** One life of the bot's process. From its fatal boundary on, nothing that it does has an effect or returns. */
export class Life {
  dead = false;
  /** The name of each boundary that it reached. */
  boundaries = [];
  #fatal;

  constructor(fatal = Infinity) {
    this.#fatal = fatal;
  }

  /** Resolves only while it lives. */
  async breathe() {
    if (this.dead) await NEVER;
  }

  /** Does something that the outside sees, with a boundary on either side. */
  async cross(name, effect) {
    if (this.#diesAt(`before ${name}`)) await NEVER;
    try {
      return await effect();
    } finally {
      if (this.#diesAt(`after ${name}`)) await NEVER;
    }
  }

  #diesAt(boundary) {
    this.dead ||= this.boundaries.push(boundary) > this.#fatal;
    return this.dead;
  }
}

/** The real store on a real file, where each commit is a pair of boundaries. `tamper` may change a query. */
export async function mortalStore(file, life, tamper = (query) => query) {
  const dialect = sqliteDialect(file);
  const driver = dialect.createDriver();
  await driver.init();
  const real = await driver.acquireConnection();
  const raw = (text) => real.executeQuery(CompiledQuery.raw(text));
  // Waiting for the disk matters when the machine dies, and here only the process does.
  await raw("pragma synchronous = off");

  let inTransaction = false;
  async function execute(query) {
    await life.breathe();
    if (query.sql === "commit") return life.cross("commit", () => raw("commit")).then(ended);
    if (query.sql === "rollback") return raw("rollback").then(ended);
    inTransaction ||= query.sql === "begin";
    if (inTransaction || query.sql.startsWith("select")) return real.executeQuery(tamper(query));
    // A lone write commits by itself. One that changes nothing, as most sweeps do, is no boundary.
    await execute(CompiledQuery.raw("begin"));
    const result = await execute(query);
    await execute(CompiledQuery.raw(result.numAffectedRows || result.rows.length ? "commit" : "rollback"));
    return result;
  }
  function ended(result) {
    inTransaction = false;
    return result;
  }

  await driver.releaseConnection(real);
  const acquire = driver.acquireConnection.bind(driver);
  Object.assign(driver, {
    init: async () => {},
    acquireConnection: () => acquire().then(() => ({ executeQuery: execute })),
  });
  return {
    db: new Kysely({ dialect: Object.assign(dialect, { createDriver: () => driver }) }),
    /** Whether any thread has something to do within the hour. */
    isBusy: async () => (await raw(`select 1 from threads where due_at < ${Date.now() + 3_600_000}`)).rows.length > 0,
    /** As the system does for a dead process. */
    async abandon() {
      await raw("rollback").catch(() => {});
      await driver.destroy();
    },
  };
}
