// `<@ID>` is a person and `<@&ID>` a role or group. A tag notifies only where its post lists it in `notify`.
import { LIMITS } from "../../lib/limits.ts";
import { outsideFences } from "./split.ts";

const CODE_OR_TAG = /`+|<@(&?\w{1,40})>/g;

export const tagOf = (id: string): string => `<@${id}>`;

/** The ids that are tagged outside code, in order. */
export function tagsIn(markdown: string): string[] {
  if (!markdown.includes("<@")) return [];
  const ids = new Set<string>();
  for (const line of outsideFences(markdown)) {
    let ticks: string | undefined;
    for (const [found, id] of line.matchAll(CODE_OR_TAG)) {
      if (id && !ticks) ids.add(id);
      if (!id) ticks = ticks === found ? undefined : (ticks ?? found);
    }
  }
  return [...ids];
}

/** Whom a model's text may notify: a few people, and no group. */
export const peopleIn = (markdown: string): string[] =>
  tagsIn(markdown)
    .filter((id) => !id.startsWith("&"))
    .slice(0, LIMITS.tagsPerMessage);
