import { Kysely, SqliteDialect } from "kysely";
import Database from "libsql";
import { GroupCommitDriver } from "../../../src/store/sqlite-driver.ts";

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
  const database = new Database(file);
  // Waiting for the disk matters when the machine dies, and here only the process does.
  database.exec("pragma foreign_keys = on; pragma synchronous = off");
  const driver = new GroupCommitDriver(database);
  const execute = driver.executeQuery.bind(driver);

  let changed = false;
  driver.executeQuery = async (query) => {
    await life.breathe();
    // A commit that changes nothing, as most sweeps' do, is no boundary.
    if (query.sql === "commit" && changed) {
      changed = false;
      return life.cross("commit", () => execute(query));
    }
    const result = await execute(tamper(query));
    changed ||= /^(insert|update|delete)/.test(query.sql) && Boolean(result.numAffectedRows || result.rows.length);
    return result;
  };

  return {
    db: new Kysely({ dialect: Object.assign(new SqliteDialect({ database }), { createDriver: () => driver }) }),
    /** Whether any thread has something to do within the hour. */
    isBusy: async () =>
      database.prepare("select 1 from threads where due_at < ?").all([Date.now() + 3_600_000]).length > 0,
    /** As the system does for a dead process. */
    async abandon() {
      if (database.inTransaction) database.exec("rollback");
      database.close();
    },
  };
}
