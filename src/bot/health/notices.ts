// Sends the admins one DM about parts that stay broken. A notice takes three writes, each safe to repeat after a crash
// or on another replica: its id is stored in the incidents, the DM is queued under that id, and the platform is removed
// from the notice's pending list.
import type { Settings } from "../../config/settings.ts";
import { hasCode, problemOf } from "../../lib/errors.ts";
import { randomId } from "../../lib/ids.ts";
import { joined, type Phrase, sentences } from "../../lib/language.ts";
import { LIMITS } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import { titleOfKind } from "../../lib/part-phrases.ts";
import { clip, code, fenced, oneLine } from "../../lib/text.ts";
import { shownTime } from "../../lib/time.ts";
import type { TaskRecord } from "../../port/admin.ts";
import type { Host } from "../../port/host.ts";
import type { Platform } from "../../port/platform.ts";
import { holdersOf, type Incident, type Parts, type StoredPart } from "../../store/health.ts";
import { listTasks } from "../../store/reports/tasks.ts";
import type { Db } from "../../store/schema.ts";
import { isAdmin } from "../access.ts";
import { HEALTH } from "./phrases.ts";
import type { HealthRecord } from "./record.ts";

const LISTED = 10;
const CAUSE_CHARS = 600;
/** The port lists no group's members, so those of an admins' group are looked for among this many recent users. */
const RECENT_USERS = 100;

export interface NoticeDependencies {
  db: Db;
  settings: Settings;
  platforms: readonly Platform[];
  health: HealthRecord;
  notify: Host["notify"];
  log: Log;
}

const isBroken = ({ failure, incident }: StoredPart): boolean =>
  failure?.status === "fault" && holdersOf(incident, Date.now()).length > 0;

/** A model is never probed, so only a later failed request shows that it has not recovered while nobody used it. */
const lastSeenBroken = ({ kind, failure }: StoredPart): number => (kind === "model" && failure?.at) || Date.now();

const needsNotice = (part: StoredPart, { notice, since }: Incident): boolean =>
  !notice && isBroken(part) && lastSeenBroken(part) - since >= LIMITS.brokenMs;

/** Assigns one new notice id to all incidents that need a notice. Returns whether there were any. */
export function assignNotice(parts: Parts, { settings, platforms }: NoticeDependencies): boolean {
  const due = Object.values(parts).flatMap((part) =>
    part.incident && needsNotice(part, part.incident) ? part.incident : [],
  );
  const names = platforms.filter(({ channels }) => channels).map(({ name }) => name);
  if (!due.length || !names.length || !settings.access.admins.length) return false;
  const id = randomId();
  for (const incident of due) incident.notice = { id, platforms: names };
  return true;
}

/** Queues the notices that are assigned. Resolves with false if a platform must be tried again. */
export async function queueNotices(parts: Parts, deps: NoticeDependencies): Promise<boolean> {
  const done = deps.platforms.map(async (platform) => {
    const owed = Object.values(parts).filter(
      (part) => isBroken(part) && part.incident?.notice?.platforms.includes(platform.name),
    );
    for (const id of new Set(owed.map(({ incident }) => incident?.notice?.id))) {
      const text = describe(owed.filter(({ incident }) => incident?.notice?.id === id));
      await tellAdmins(platform, `health:${id}:${platform.name}`, text, deps);
      await deps.health.sync((latest) => markQueued(latest, id, platform.name));
    }
  });
  const failed = (await Promise.allSettled(done)).find((one) => one.status === "rejected");
  if (failed) deps.log.warn(problemOf(failed.reason), "The admins could not be told of a broken part yet");
  return !failed;
}

function markQueued(parts: Parts, id: string | undefined, platform: string): boolean {
  const notices = Object.values(parts).flatMap(({ incident }) => incident?.notice ?? []);
  const own = notices.filter((notice) => notice.id === id && notice.platforms.includes(platform));
  for (const notice of own) notice.platforms = notice.platforms.filter((name) => name !== platform);
  return own.length > 0;
}

/** The cause and remedy are the record's, in English like the console and `doctor`. */
function describe(parts: StoredPart[]): Phrase {
  const listed = parts.slice(0, LISTED).map(({ kind, name, failure, incident }) => {
    const title = HEALTH.since({ kind: titleOfKind(kind), name: code(name), time: shownTime(incident?.since ?? 0) });
    const cause = [failure?.detail, failure?.remedy].flatMap((text) => (text ? clip(oneLine(text), CAUSE_CHARS) : []));
    return joined([title, fenced(cause.join("\n").replaceAll("`", ""))], "\n");
  });
  const more = parts.length > LISTED && HEALTH.more({ count: parts.length - LISTED });
  return joined([sentences("⚠", HEALTH.heading()), ...listed, more], "\n\n");
}

async function tellAdmins(platform: Platform, id: string, text: Phrase, deps: NoticeDependencies): Promise<void> {
  const told: string[] = [];
  /** Does nothing for an id that is a group's, or another platform's. */
  async function tell(person: string): Promise<void> {
    const dm = await platform.channels?.dm(person).catch(unlessRefused);
    if (!dm) return;
    await deps.notify(`${id}:${person}`, dm, text);
    told.push(person);
  }
  const { access } = deps.settings;
  for (const admin of access.admins) await tell(admin);
  if (told.length === access.admins.length) return;

  for (const { person: user, place, source } of await listLastTasksByUser(deps.db)) {
    if (!user || user === source || place.platform !== platform.name || told.includes(user)) continue;
    const person = await platform.person?.(place, user).catch(unlessRefused);
    if (person && person.standing !== "outsider" && isAdmin(access, person)) await tell(user);
  }
  const remedy = "List an admin by their own id in access.admins.";
  if (!told.length) deps.log.warn({ platform: platform.name, remedy }, "No admin could be told of a broken part");
}

/** One task for each user, so that a busy schedule or colleague cannot push an admin off the list. */
async function listLastTasksByUser(db: Db): Promise<TaskRecord[]> {
  const byUser = db.selectFrom("tasks").select("person").groupBy("person");
  const users = await byUser.orderBy(db.fn.max("started_at"), "desc").limit(RECENT_USERS).execute();
  return (await Promise.all(users.map(({ person }) => (person ? listTasks(db, { person }, 1) : [])))).flat();
}

function unlessRefused(error: unknown): undefined {
  if (!hasCode(error, "refused") && !hasCode(error, "place-gone")) throw error;
}
