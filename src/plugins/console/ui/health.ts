// The health record on the Overview: the problems, and the state of each part.
import { html } from "hono/html";
import { titleOfKind } from "../../../lib/part-phrases.ts";
import type { PartHealth } from "../../../port/index.ts";
import type { View } from "../view.ts";
import { count, exactTime, whole } from "./format.ts";
import { badge, type Content, card, type Html, time, withCode } from "./parts.ts";

const LISTED_PROBLEMS = 20;
const TONES = { warning: "warn", fault: "bad" } as const;
/** The bot's own kinds, in the order of the page. A plug-in's kinds follow under their own names. */
const GROUPS: Record<string, string> = {
  platform: "Platforms",
  model: "Models",
  server: "Tool servers",
  knowledge: "Knowledge",
  budget: "Budgets",
  settings: "Settings",
};
/** Parts of these kinds are recorded only once they fail, so a list of them would be incomplete. */
const UNLISTED = ["channel", "automation"];
/** These kinds are sampled continuously, so the time of their last success is not shown. */
const SAMPLED = ["platform", "server", "budget", "settings"];

const rank = ({ failure }: PartHealth): number => (failure?.status === "fault" ? 0 : 1);

/** Faults come before warnings, and among each the oldest first, since it may be the cause of the others. */
export async function problemsCard(view: View, parts: PartHealth[]): Promise<Html> {
  const all = parts
    .filter(({ problem }) => problem)
    .sort((a, b) => rank(a) - rank(b) || (a.problem?.since ?? 0) - (b.problem?.since ?? 0));
  if (!all.length) return html`<p class="all-well good">No known problems</p>`;
  const items = await Promise.all(all.slice(0, LISTED_PROBLEMS).map((part) => problemItem(view, part)));
  const more = all.length - items.length;
  const rest =
    more > 0 && html`<p class="more">${withCode(`And ${whole(more)} more. \`threadling doctor\` lists all.`)}</p>`;
  const tone = all.some((part) => rank(part) === 0) ? "bad" : "warn";
  return card("Problems", html`<ul class="problems">${items}</ul>${rest}`, badge(count(all.length, "problem"), tone));
}

async function nameOf({ directory }: View, { kind, name, place }: PartHealth): Promise<string> {
  if (place) return directory.channel(place);
  return kind === "budget" ? "The whole bot" : name;
}

async function problemItem(view: View, part: PartHealth): Promise<Content> {
  const { kind, success, failure, problem } = part;
  if (!failure || !problem) return undefined;
  const shown = await nameOf(view, part);
  const worked = success && !SAMPLED.includes(kind) && html` · last worked ${time(success.at)}`;
  return html`<li class="${TONES[failure.status]}"><h3>${String(titleOfKind(kind))}: <bdi>${shown}</bdi> ${badge(
    failure.status === "fault" ? "Broken" : "Warning",
    TONES[failure.status],
  )}</h3><small>Since ${exactTime(problem.since)} (${time(problem.since)})${worked}</small><p class="text">${withCode(failure.detail)}</p>${
    failure.remedy && html`<p class="remedy"><strong>Remedy:</strong> ${withCode(failure.remedy)}</p>`
  }</li>`;
}

const timeOf = (kind: string, at: number): Content =>
  !SAMPLED.includes(kind) && [kind === "knowledge" ? " Last indexed " : " ", time(at)];

function stateOf({ kind, success, failure, problem }: PartHealth): [tone: string, state: Content] {
  if (failure && problem) {
    // A source of knowledge with a warning has been indexed all the same, and its detail has the counts.
    const isIndexed = kind === "knowledge" && failure.status === "warning";
    return [
      TONES[failure.status],
      isIndexed ? [withCode(failure.detail), timeOf(kind, failure.at)] : "See the problems above",
    ];
  }
  if (failure && failure.at > (success?.at ?? 0) && !SAMPLED.includes(kind))
    return ["quiet", ["Failed ", time(failure.at)]];
  if (!success) return ["quiet", SAMPLED.includes(kind) ? "Starting" : "Not used yet"];
  const failed = failure && [" · last failed ", time(failure.at)];
  return ["good", [withCode(success.detail), timeOf(kind, success.at), failed]];
}

export async function healthCard(view: View, all: PartHealth[]): Promise<Html> {
  const listed = all.filter(({ kind }) => !UNLISTED.includes(kind));
  const parts = await Promise.all(listed.map(async (part) => ({ ...part, name: await nameOf(view, part) })));
  const kinds = new Set([...Object.keys(GROUPS), ...parts.map(({ kind }) => kind)]);
  const groups = [...kinds].map((kind) => {
    const own = parts.filter((part) => part.kind === kind).sort((a, b) => a.name.localeCompare(b.name, "en"));
    if (!own.length) return undefined;
    const items = own.map((part) => {
      const [tone, state] = stateOf(part);
      return html`<li class="${tone}">${part.name} <small>${state}</small></li>`;
    });
    return html`<div><h3>${Object.hasOwn(GROUPS, kind) ? GROUPS[kind] : kind}</h3><ul>${items}</ul></div>`;
  });
  return card("Health", html`<div class="padded columns health">${groups}</div>`);
}
