import { type Unread, unreadInputs } from "../../store/inbox.ts";
import type { Db } from "../../store/schema.ts";
import type { UnitOfWork } from "./unit-of-work.ts";

/** A thread's inbox as one turn sees it. An input leaves the store in the same commit as the changes that it caused. */
export class TurnInbox {
  readonly #db: Db;
  readonly #thread: string;
  readonly #work: Pick<UnitOfWork, "stage">;
  /** The store keeps these inputs until the next commit. */
  readonly #taken = new Set<number>();

  constructor(db: Db, thread: string, work: Pick<UnitOfWork, "stage">) {
    this.#db = db;
    this.#thread = thread;
    this.#work = work;
  }

  async loadUnread(): Promise<Unread[]> {
    return (await unreadInputs(this.#db, this.#thread)).filter(({ id }) => !this.#taken.has(id));
  }

  take(id: number): void {
    this.#taken.add(id);
    this.#work.stage({ type: "remove-input", id });
  }
}
