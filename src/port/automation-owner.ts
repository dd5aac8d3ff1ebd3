// A schedule or watch that was made in chat acts for its owner, with no more authority than the owner has at each run.
// Experimental.
import { type Person, type Place, requirePerson, type Scope } from "../agent/scope.ts";
import { AUTOMATION } from "../lib/automation-phrases.ts";
import { ThreadlingError } from "../lib/errors.ts";
import type { Phrase } from "../lib/language.ts";
import { code, shownName } from "../lib/text.ts";
import type { Host } from "./host.ts";

const PER_CHANNEL = 20;
const PLURALS = { schedule: "schedules", watch: "watches" };

type Kind = keyof typeof PLURALS;

interface Owned {
  place: Place;
  /** The id of the person whom it acts for. Null for an entry of agent.json. */
  owner: string | null;
  ownerName?: string;
  /** The named agent that serves it. */
  agent?: string;
}

/**
 * Returns the task's starter, as the owner of a new automation. Rejects if there is no such person, or the channel is
 * at its limit.
 */
export async function requireNewOwner(host: Host, scope: Scope, kind: Kind, existing: Owned[]): Promise<Person> {
  const { place } = scope;
  const person = requirePerson(scope, `A ${kind} acts for its creator`);
  // Each run looks the owner up to check their access. A failed lookup is fine here, as it shows that the platform has
  // lookups.
  if (!(await host.person(place, person.id).catch(() => person))) {
    const cause = `A ${kind} acts for its creator, and I cannot look people up on ${place.platform}.`;
    throw new ThreadlingError("no-person", cause, `An admin can put the ${kind} in agent.json.`);
  }
  if (existing.filter(({ owner }) => owner !== null).length < PER_CHANNEL) return person;
  const word = PLURALS[kind];
  const limit = `This channel has its limit of ${PER_CHANNEL} ${word} made in chat.`;
  throw new ThreadlingError(`${word}-full`, limit, `People can say \`${word}\` to delete one.`);
}

/** Rejects unless `found` was made in chat, and the task's starter may change it. */
export function requireOwn<Found extends Owned>(
  host: Host,
  scope: Scope,
  kind: Kind,
  found: Found | undefined,
): { found: Found; person: Person } {
  const person = requirePerson(scope, `A ${kind} is changed by its owner or an admin`);
  const refusal = (cause: string, remedy: string): Error => new ThreadlingError("automation", cause, remedy);
  if (!found) throw refusal(`This channel has no ${kind} with that id.`, `${kind}_list gives the ids.`);
  if (found.owner === null) {
    const remedy = `An admin can change it there, or pause it with \`${PLURALS[kind]}\`.`;
    throw refusal(`That ${kind} is set in agent.json.`, remedy);
  }
  if (found.owner === person.id || host.isAdmin(person, scope.place)) return { found, person };
  throw refusal(`Only the person who made this ${kind}, or an admin, can do that.`, "Ask one of them.");
}

/** The owner as they are now, or else why no run may start, worded to follow "Paused". Rejects if the lookup fails. */
export async function authorizeRun(host: Host, owned: Owned): Promise<{ owner?: Person; obstacle?: Phrase }> {
  const { place, agent, ownerName } = owned;
  // Do not fall back to another agent, which might have more servers.
  if (agent && !host.agents.includes(agent)) return { obstacle: AUTOMATION.agentGone({ agent: code(agent) }) };
  if (owned.owner === null) return {};
  const owner = await host.person(place, owned.owner);
  if (owner && !host.refusalOf(owner, place)) return { owner };
  return { obstacle: (owner ? AUTOMATION.ownerBarred : AUTOMATION.ownerUnknown)({ name: shownName(ownerName) }) };
}
