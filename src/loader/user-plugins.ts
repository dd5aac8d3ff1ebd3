// The plug-ins that agent.json names, or that a program passes to `startBot`: importing them, and checking their options.
import { existsSync } from "node:fs";
import { dirname, isAbsolute, join, relative } from "node:path";
import { z } from "zod";
import { specOf } from "../config/plugin-options.ts";
import { Problems } from "../config/problems.ts";
import type { Settings } from "../config/settings.ts";
import { validate } from "../config/validate.ts";
import { explain, ThreadlingError } from "../lib/errors.ts";
import { exportVariables } from "../lib/process-env.ts";
import { below, type Report } from "../lib/report.ts";
import { parseJson } from "../lib/text.ts";
import { resolvePath, textOfFile } from "../lib/text-file.ts";
import type { PluginExport } from "../port/options.ts";
import { createImporter, describeFailure, type Importer } from "./importer.ts";
import { optionsContext } from "./options.ts";

export interface UserPlugin {
  exported: PluginExport;
  /** Its entry in `plugins`, and the file that this names. Absent for one that a program passed in. */
  source?: { index: number; use: string; file: string };
}

const PACKAGE_NAME = /^(@[\w.-]+\/)?\w[\w-]*$/;
const REMEDY =
  "A plug-in's default export is an object with a `name`, or a function that makes one. See docs/reference/plugins.md.";

/** In the order of agent.json. Throws one `ThreadlingError` that lists every broken one. */
export async function importPlugins(settings: Settings): Promise<UserPlugin[]> {
  const { folder, plugins, toolVariables } = settings;
  if (!folder || !plugins.length) return [];
  exportVariables(toolVariables, folder);
  const importer = await createImporter();
  const [imported, broken] = [[] as UserPlugin[], [] as string[]];
  for (const [index, { use }] of plugins.entries()) {
    const file = findPlugin(importer, use, folder);
    if (!file) {
      // npm would take a name such as plugins/clock for a repository on GitHub.
      const remedy = PACKAGE_NAME.test(use)
        ? `Run \`npm install ${use}\` in the agent's folder.`
        : "Give its path from the agent's folder, or a module of a package that is installed there.";
      broken.push(`${use}: It was not found. ${remedy}`);
      continue;
    }
    const source = { index, use, file };
    try {
      const exported = (await importer.importDefault(file)) as PluginExport;
      if (typeof exported !== "function" && !exported?.name)
        throw new Error("It has no default export that is a plug-in.");
      imported.push({ exported, source });
    } catch (error) {
      broken.push(describe(settings, source, error));
    }
  }
  if (broken.length) throw cannotLoad(broken);
  return imported;
}

/** The file that an entry's `use` names: a file, an installed package, or a folder with an index or a package.json. */
function findPlugin(importer: Importer, use: string, folder: string): string | undefined {
  const path = resolvePath(folder, use);
  const isPath = /^[.~]/.test(use) || isAbsolute(use) || (/\.\w+$/.test(use) && existsSync(path));
  const installed = isPath ? undefined : importer.resolve(use, folder);
  if (installed) return installed;
  // A package's `exports` apply only when it is imported by its name, which works from inside its folder.
  const manifest = join(path, "package.json");
  const { name, exports } = Object(existsSync(manifest) && parseJson(textOfFile(manifest)));
  return name && exports ? importer.resolve(name, path) : importer.resolve(path, folder);
}

function describe(
  { folder = "", secrets }: Settings,
  { use, file }: NonNullable<UserPlugin["source"]>,
  error: unknown,
): string {
  return `${use}, at ${describeFailure(relative(folder, dirname(file)), file, error, secrets)}`;
}

function cannotLoad(broken: string[]): ThreadlingError {
  const count = broken.length === 1 ? "A plug-in" : `${broken.length} plug-ins`;
  return new ThreadlingError("plugins", `${count} cannot be loaded:\n- ${broken.join("\n- ")}`, REMEDY);
}

/** An error of a plug-in's own code, with the plug-in's name and line where its file is known. */
export const blame = (settings: Settings, { source }: UserPlugin, error: unknown): unknown =>
  source ? cannotLoad([describe(settings, source, error)]) : error;

/** Each plug-in's `host.options` under these settings. Throws one `ThreadlingError` that lists every problem. */
export function readUserOptions(settings: Settings, plugins: UserPlugin[]): unknown[] {
  const problems = new Problems();
  const all = plugins.map(({ exported, source }, n) => {
    const report = below(problems.in(source ? "agent.json" : "startBot"), ["plugins", source?.index ?? n]);
    const written = (source && settings.plugins[source.index]?.options) ?? {};
    const { schema = z.unknown(), read } = specOf(exported);
    let isValid = true;
    const refuse: Report = (...problem) => {
      isValid = false;
      report(...problem);
    };
    try {
      const { options } = validate(
        z.object({ options: schema.optional() }),
        { options: written },
        refuse,
        problems.wording,
      );
      return read && isValid ? read(options, optionsContext(settings, below(report, ["options"]))) : options;
    } catch (error) {
      return report(
        ["options"],
        `cannot be read (${explain(error)})`,
        `Correct them, or ${source?.use ?? "the plug-in"}.`,
      );
    }
  });
  problems.throwIfAny(settings.secrets);
  return all;
}
