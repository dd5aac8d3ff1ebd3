import type { Person } from "../../agent/scope.ts";
import { joined, type Text } from "../../lib/language.ts";
import { code, literal } from "../../lib/text.ts";
import type { Access } from "../../port/host.ts";
import type { Db } from "../../store/schema.ts";
import { taskIn } from "../../store/shapes/thread.ts";
import { getThread } from "../../store/threads.ts";
import { type StoredWait, waitsFor } from "../../store/waits.ts";
import { refusalOf } from "../access.ts";
import type { Commands } from "../commands.ts";
import { kindOf } from "../waits/index.ts";
import type { AuthorityOf } from "../waits/kind.ts";
import { INBOX } from "./phrases.ts";

const WAITS_READ = 200;
const WAITS_SHOWN = 15;

interface Dependencies {
  db: Db;
  access: Access;
  commands: Pick<Commands, "help" | "usage">;
  authorityOf: AuthorityOf;
}

/** A person's home page. It lists waits without their content, which must stay in the wait's channel. */
export async function homePage(platform: string, person: Person, deps: Dependencies): Promise<Text> {
  const { db, access, commands, authorityOf } = deps;
  const place = { platform, channel: "" };
  const refusal = refusalOf({ ...access, channels: [] }, person, place);
  if (refusal) return refusal;

  async function lineFor(wait: StoredWait): Promise<Text[]> {
    const thread = await getThread(db, wait.thread);
    const task = thread && taskIn(thread.state);
    if (!task || thread.place.platform !== platform) return [];
    const kind = kindOf(wait);
    const own = task.starter?.id === person.id;
    const decides = !thread.place.direct && !kind.objection?.(wait, "approve", person, authorityOf(thread.place, task));
    if (!own && !decides) return [];
    const where = thread.place.direct ? INBOX.ourDm() : `<#${thread.place.channel}>`;
    const what = wait.kind === "approval" ? INBOX.approvalOf({ tool: code(wait.tool.id) }) : kind.waitsFor;
    const name = literal(task.starter?.name ?? task.source ?? "");
    return [joined(["-", own ? INBOX.ownTaskWaits({ where, what }) : INBOX.taskWaits({ where, name, what })])];
  }

  const lines = (await Promise.all((await waitsFor(db, person.id, WAITS_READ)).map(lineFor))).flat();
  const waiting = lines.length ? joined(lines.slice(0, WAITS_SHOWN), "\n") : INBOX.nothing();
  const usage = await commands.usage({ place, person });
  const heading = (text: Text): Text => joined(["##", text]);
  return joined(
    [commands.help(), heading(INBOX.waitingHeading()), waiting, heading(INBOX.usageHeading()), usage],
    "\n\n",
  );
}
