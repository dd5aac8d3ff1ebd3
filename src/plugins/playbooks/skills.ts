// The agent folder's skills/NAME/SKILL.md, in the Agent Skills format.

import { readdir, realpath, stat } from "node:fs/promises";
import { isAbsolute, join, relative, resolve } from "node:path";
import { type Check, ok, warning } from "../../lib/check.ts";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { oneLine } from "../../lib/text.ts";
import { textOfFile } from "../../lib/text-file.ts";

const MAX_SKILLS = 200;
const LISTED_FILES = 200;
/** The longest name or YAML field that is read, since normalising and parsing take more than linear time. */
const READ_CHARS = 5000;
const FRONT_MATTER = /^\s*-{3,}[ \t]*\n(.*?\n)??-{3,}[ \t]*(?:\n|$)/s;
const HOW_TO_BEGIN = "Begin it with a line `---`, then `name:` and `description:`, then `---` again.";

export interface Skill {
  name: string;
  description: string;
  folder: string;
  /** The name of SKILL.md, in the letter case that the folder has. */
  file: string;
}

export interface LoadedSkills {
  skills: Skill[];
  problems: Check[];
}

/**
 * Normalises a name: "Release check" becomes `release-check`. A slug has no "__", so it cannot clash with a server's
 * prompt.
 */
export function slugOf(name: string): string {
  const lowerCase = name.slice(0, READ_CHARS).normalize().toLowerCase();
  return lowerCase.match(/[\p{L}\p{M}\p{N}]+/gu)?.join("-") ?? "";
}

export function playbookName(given: string): string {
  const name = slugOf(given);
  if (name && name.length <= 64) return name;
  const rule = "A playbook's name has 1 to 64 letters, digits and hyphens.";
  throw new ThreadlingError("playbook-name", rule, "Choose another.");
}

/** Never rejects: a skill that cannot be used is listed in `problems`, and the others still load. */
export async function loadSkills(agentFolder: string | undefined): Promise<LoadedSkills> {
  const loaded: LoadedSkills = { skills: [], problems: [] };
  if (!agentFolder) return loaded;
  const root = join(agentFolder, "skills");
  const report = (path: string, error: unknown): void => {
    const { message, remedy } = error instanceof ThreadlingError ? error : unreadable(error);
    loaded.problems.push(warning(path, message, remedy));
  };
  const entries = await listVisible(root).catch((error) => (error.code === "ENOENT" ? [] : report("skills", error)));
  for (const entry of entries ?? []) {
    try {
      const skill = await loadSkill(root, entry);
      if (skill) addSkill(loaded.skills, skill);
    } catch (error) {
      report(`skills/${entry}`, error);
    }
  }
  return loaded;
}

/** For `doctor`. Empty where there are no skills. */
export async function checkSkills(agentFolder: string | undefined): Promise<Check[]> {
  const { skills, problems } = await loadSkills(agentFolder);
  return skills.length ? [ok("Skills", `${skills.length} loaded`), ...problems] : problems;
}

/** A skill's instructions, and the names of the other files in its folder. */
export async function readSkill({ folder, file }: Skill): Promise<{ body: string; files: string[] }> {
  const body = readText(join(folder, file)).replace(FRONT_MATTER, "").trim();
  return { body, files: (await listVisible(folder)).filter((name) => name !== file).slice(0, LISTED_FILES) };
}

/** A bundled file's text, or a bundled folder's names. */
export async function readBundled({ folder }: Skill, file: string): Promise<string> {
  const root = await realpath(folder);
  const path = await realpath(resolve(root, file.replaceAll("\\", "/"))).catch(() => undefined);
  const within = path === undefined ? ".." : relative(root, path);
  // A part that begins with a dot leads outside, or to something like .env.
  if (!path || isAbsolute(within) || /(^|[\\/])\./.test(within)) {
    throw new ThreadlingError("skill-file", "This playbook has no such file.", "Give a path inside its folder.");
  }
  return (await stat(path)).isDirectory()
    ? (await listVisible(path)).slice(0, LISTED_FILES).join("\n")
    : readText(path);
}

const listVisible = async (folder: string): Promise<string[]> =>
  (await readdir(folder)).filter((name) => !name.startsWith(".")).sort();

const broken = (cause: string, remedy: string): ThreadlingError => new ThreadlingError("skill", cause, remedy);

const unreadable = (error: unknown): ThreadlingError =>
  broken(`It cannot be read (${Object(error).code ?? explain(error)}).`, "Check it and its permissions.");

function addSkill(skills: Skill[], skill: Skill): void {
  if (skills.some(({ name }) => name === skill.name)) {
    throw broken(`Another skill is named ${skill.name} too.`, "Give each its own `name`.");
  }
  if (skills.length >= MAX_SKILLS) throw broken(`There are more than ${MAX_SKILLS} skills.`, "Remove some.");
  skills.push(skill);
}

async function loadSkill(root: string, entry: string): Promise<Skill | undefined> {
  const folder = join(root, entry);
  if (!(await stat(folder)).isDirectory()) {
    if (!/^(?!readme|license).*\.(md|zip|skill)$/i.test(entry)) return undefined;
    throw broken("It is a file, and a skill is a folder.", "Put it at skills/NAME/SKILL.md, unpacked.");
  }
  const names = await listVisible(folder);
  const file = names.find((name) => name.toLowerCase() === "skill.md");
  if (!file) {
    const near = names.find((name) => /^skills?\./i.test(name));
    throw broken("It has no SKILL.md.", near ? `Rename ${near} to SKILL.md.` : "Add one, directly in that folder.");
  }
  const frontMatter = FRONT_MATTER.exec(readText(join(folder, file)));
  if (!frontMatter) throw broken(`${file} has no front matter.`, HOW_TO_BEGIN);
  const [, fields = ""] = frontMatter;
  const description = await parseField(fields, "description");
  if (!description) throw broken(`${file} has no description.`, HOW_TO_BEGIN);
  return { name: playbookName((await parseField(fields, "name")) || entry), description, folder, file };
}

/** Each field is parsed alone, as skills for other agents often have further ones that are not valid YAML. */
async function parseField(fields: string, key: "name" | "description"): Promise<string> {
  const value =
    new RegExp(`^${key}[ \\t]*:(.*?)(?=\\n#|\\n[\\w-]+[ \\t]*:|$(?!\\n))`, "ims").exec(fields)?.[1]?.trim() ?? "";
  // YAML would refuse ": " in an unquoted sentence, and drop what follows " #".
  if (key === "description" && !/^["'|>]/.test(value)) return oneLine(value);
  if (value.length > READ_CHARS) throw broken(`Its ${key} is over ${READ_CHARS} characters long.`, "Shorten it.");
  const { FAILSAFE_SCHEMA, load } = await import("js-yaml");
  try {
    const parsed: unknown = Object(load(`${key}: ${value}`, { schema: FAILSAFE_SCHEMA }))[key];
    if (typeof parsed === "string") return oneLine(parsed);
  } catch {
    // Refused below, like a list.
  }
  throw broken(`Its ${key} is not valid YAML text.`, "Write it on one line, with no quotation mark at its start.");
}

function readText(path: string): string {
  try {
    return textOfFile(path);
  } catch (error) {
    throw error instanceof ThreadlingError ? broken(`It ${error.message}.`, error.remedy) : error;
  }
}
