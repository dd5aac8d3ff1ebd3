// Findings about the sources for `doctor`, which reads the folders.
import { type Check, faultFrom, ok, warning } from "../../lib/check.ts";
import { explain } from "../../lib/errors.ts";
import { MINUTE } from "../../lib/limits.ts";
import type { Embeddings, Host } from "../../port/index.ts";
import { type Listed, listFolder, readBytes, readText } from "./folder.ts";
import { counted, emptyFolder, unreadableFolder } from "./health.ts";
import type { Source } from "./settings.ts";

const NAMED_FILES = 20;
const DOCTOR_MS = MINUTE;

const nameOf = ({ name }: Source): string => `Knowledge (${name})`;

function judge(source: Source, files: { path: string; problem?: string }[]): Check[] {
  const name = nameOf(source);
  const failed = files.filter(({ problem }) => problem).sort((a, b) => (a.path < b.path ? -1 : 1));
  if (failed[0]?.path === "") return [unreadableFolder(name, failed[0].problem)];
  if (!files.length) return [emptyFolder(name, source)];
  const checks = [
    ok(name, `${counted(files.length - failed.length, "document")} read`),
    ...failed.slice(0, NAMED_FILES).map(({ path, problem }) => warning(name, `${path} was not read whole.`, problem)),
  ];
  const more = failed.slice(NAMED_FILES, 11 * NAMED_FILES).map(({ path }) => path);
  const total = `That is ${counted(failed.length, "document")} in all. The bot's log has each reason.`;
  return more.length ? [...checks, warning(name, `Nor were these: ${more.join(", ")}.`, total)] : checks;
}

const checkEmbeddings = (embeddings: Embeddings): Promise<Check> =>
  embeddings.embed(["test"], new AbortController().signal).then(
    ([vector = []]) => ok("Embeddings", `The server gives vectors of ${vector.length} dimensions.`),
    (error: unknown) => faultFrom("Embeddings", error),
  );

export async function checkFolders(host: Host<Source[]>): Promise<Check[]> {
  const { signal } = new AbortController();
  const checks = host.embeddings ? [await checkEmbeddings(host.embeddings)] : [];
  const read = async (file: Listed): Promise<string | undefined> =>
    (await readText(host, file, await readBytes(file), signal)).problem;
  for (const source of host.options) {
    const deadline = Date.now() + DOCTOR_MS / host.options.length;
    const [files, tried]: [Listed[], Listed[]] = [await listFolder(source, signal), []];
    for (const file of files) {
      if (file.problem) tried.push(file);
      else if (Date.now() < deadline) tried.push({ ...file, problem: await read(file).catch(explain) });
    }
    checks.push(...judge(source, tried));
    if (tried.length === files.length) continue;
    const remedy = "The running bot reads them all, and its console and log name any that fail.";
    checks.push(
      warning(nameOf(source), `There was no time to try ${counted(files.length - tried.length, "document")}.`, remedy),
    );
  }
  return checks;
}
