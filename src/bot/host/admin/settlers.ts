// Finds who can settle a wait, by running the checks of a button press for each candidate.
import { ruleFor } from "../../../agent/rules.ts";
import type { Person, Place } from "../../../agent/scope.ts";
import { SECOND } from "../../../lib/limits.ts";
import { within } from "../../../lib/time.ts";
import type { Settlers } from "../../../port/admin.ts";
import type { Platform } from "../../../port/platform.ts";
import type { WaitingTask } from "../../../store/reports/waits.ts";
import type { Wait } from "../../../store/shapes/wait.ts";
import { refusalOf } from "../../access.ts";
import { kindOf } from "../../waits/index.ts";
import { type Authority, ownersOf } from "../../waits/kind.ts";
import type { AdminDependencies } from "./dependencies.ts";

const LOOKUP_MS = 1.5 * SECOND;

type Identity = Awaited<ReturnType<NonNullable<Platform["identify"]>>>;

const member = (id: string, ...groups: string[]): Person => ({ id, name: id, standing: "member", groups });

const rulesOn = (wait: Wait, { rules }: Authority): ReturnType<typeof ruleFor>[] =>
  wait.kind === "approval" ? [wait, ...(wait.others ?? [])].map(({ tool, args }) => ruleFor(rules, tool, args)) : [];

/** Caches platform lookups. Use one instance for each page of waits. */
export class SettlerFinder {
  readonly #deps: AdminDependencies;
  readonly #lookups = new Map<string, Promise<unknown>>();

  constructor(deps: AdminDependencies) {
    this.#deps = deps;
  }

  async find({ task: { place }, unmasked: { wait, task }, answered }: WaitingTask): Promise<Settlers | undefined> {
    if (!task || (wait.kind === "paused" && !wait.ask)) return undefined;
    const authority = this.#deps.authorityOf(place, task);
    const rules = rulesOn(wait, authority);
    const needsSecondPerson = rules.some(({ selfApprove }) => selfApprove === false);
    // The choice that lets the task go on. More people may be able to deny or cancel.
    const mayPress = (person: Person): boolean => !kindOf(wait).objection?.(wait, "approve", person, authority);
    const settlers: Settlers = { anyone: false, people: [], groups: [], needsSecondPerson };
    // Nobody else can see into a DM.
    const alone = place.direct && task.starter && [task.starter.id];
    if (!alone && mayPress(member(""))) return { ...settlers, anyone: true };

    const asked = wait.kind === "paused" ? wait.ask?.people : undefined;
    const listed = asked ?? [...rules.flatMap(({ approvers = [] }) => approvers), ...ownersOf(authority)];
    const ids = [...new Set(alone || listed)].filter((id) => !answered.includes(id));
    const found = ids.map(async (id) => {
      const who = await this.#identify(place, id, task.starter?.id === id ? task.starter : member(id));
      if (!who) return undefined;
      if ("group" in who) return mayPress(member("", id)) && !authority.access.blocked.includes(id) ? who : undefined;
      const may = mayPress(who) && !refusalOf(authority.access, who, place);
      return may && (alone || (await this.#maySee(place, id))) ? who : undefined;
    });
    for (const who of await Promise.all(found)) {
      if (who && "group" in who) settlers.groups.push(who.group);
      else if (who) settlers.people.push(who.name);
    }
    return settlers;
  }

  #platformAt(place: Place): Platform | undefined {
    return this.#deps.platforms.find(({ name }) => name === place.platform);
  }

  #identify(place: Place, id: string, lastKnown: Person): Promise<Identity> {
    const platform = this.#platformAt(place);
    return this.#lookUp<Identity>(["identify", place.platform, place.guild, id], lastKnown, async () =>
      platform?.identify ? platform.identify(place, id) : ((await platform?.person?.(place, id)) ?? lastKnown),
    );
  }

  /** An admin who is not in a private channel cannot reach its buttons. */
  async #maySee(place: Place, id: string): Promise<boolean> {
    const platform = this.#platformAt(place);
    const channels = platform?.channels;
    if (!channels) return true;
    const target = { channel: place.channel, thread: place.private ? place.thread : undefined };
    const key = [place.platform, target.channel, target.thread];
    const channel = await this.#lookUp(["channel", ...key], undefined, async () =>
      place.private || (await platform.describe?.(place))?.private ? channels.get(target) : undefined,
    );
    if (!channel) return true;
    return this.#lookUp(
      ["sees", ...key, id],
      true,
      async () => (await channels.openTo(id, [channel], "read")).length > 0,
    );
  }

  /** Resolves with `otherwise` if the platform fails or is slow. */
  #lookUp<T>(key: unknown[], otherwise: T, load: () => Promise<T>): Promise<T> {
    const id = JSON.stringify(key);
    // Wrapped in an array, since `within` gives undefined for a timeout.
    const known = this.#lookups.get(id) ?? within(LOOKUP_MS, Promise.all([load()])).catch(() => undefined);
    this.#lookups.set(id, known);
    return (known as Promise<[T] | undefined>).then((settled) => (settled ? settled[0] : otherwise));
  }
}
