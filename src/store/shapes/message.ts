// The bot's own messages, as `outbox` and `waits` hold them. Stored as JSON, so a change needs a migration.
import type { Place } from "../../agent/scope.ts";
import type { Button, Plan } from "../../port/platform.ts";

/** A message's role in its task. A `card` has buttons. */
export type Part = "answer" | "file" | "card" | "message";

/** A message as the outbox holds it: formatted, and within its platform's limit. */
export interface Content {
  text: string;
  buttons?: Button[];
  notify?: string[];
  plan?: Plan;
  file?: { name: string; blob: string; bytes: number };
  /** The range of history entries whose text and tool lines the message shows. `to` is exclusive. */
  reports?: [from: number, to: number];
  /** The task that is shown as undelivered if this message is lost. An edit or a substitute has none. */
  owed?: { task: string; part: Part };
  /** A `stop` withdraws the message, unless it has been sent. */
  stoppable?: boolean;
  /** The message replaces content that the platform refused. */
  substitute?: boolean;
  /** The thread that asked for it, and the id of the notice that it gets if this cannot be delivered. */
  asker?: { id: string; place: Place };
}

/** A message that can be edited later, such as a card. `shown` is its formatted text. */
export interface Posted {
  marker: string;
  shown: string;
  notify?: string[];
  /** The people whose names the bot wrote into `shown`, so that erasing one of them finds the name. */
  named?: { id: string; name: string }[];
}
