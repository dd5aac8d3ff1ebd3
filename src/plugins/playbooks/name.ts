import { ThreadlingError } from "../../util/errors.ts";

/** One spelling for what people type: "Release check" is `release-check`. It never has the "__" of a server's prompt. */
export const spelled = (name: string): string =>
  (
    name
      .normalize()
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? []
  ).join("-");

export function playbookName(given: string): string {
  const name = spelled(given);
  if (name && name.length <= 64) return name;
  throw new ThreadlingError(
    "playbook-name",
    "A playbook's name has 1 to 64 letters, digits and hyphens.",
    "Choose another.",
  );
}
