// What a pass of the indexing reports about a source.
import { type Check, fault, ok, warning } from "../../lib/check.ts";
import { clip } from "../../lib/text.ts";
import type { Source } from "./settings.ts";
import type { Document } from "./store.ts";

export const KIND = "knowledge";
const NAMED_FILES = 5;
const PATH_CHARS = 120;

export const counted = (n: number, noun: string): string => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export const unreadableFolder = (name: string, problem?: string): Check =>
  fault(name, `Its folder cannot be read: ${problem}`, "Give `path` from the agent's folder.");

export const emptyFolder = (name: string, { path }: Source): Check =>
  warning(name, "Its folder has no documents.", `Put them in ${path}.`);

export const beingIndexed = ({ name }: Source, files: number): Check =>
  ok(name, `Being indexed for the first time: ${counted(files, "file")}.`);

/** Omits why a file is unreadable, since the reader's error may quote the file. `doctor` shows the reasons. */
export function judgeSource(source: Source, documents: Document[]): Check {
  const { name } = source;
  const own = documents.filter((document) => document.source === source.id);
  const folder = own.find(({ path, problem }) => path === "" && problem);
  if (folder) return unreadableFolder(name, folder.problem);
  if (!own.length) return emptyFolder(name, source);

  const passages = own.reduce((sum, document) => sum + document.passages, 0);
  const counts = `${counted(own.length, "file")}, ${counted(passages, "passage")}`;
  const unreadable = own.flatMap(({ path, problem }) => (problem ? clip(path, PATH_CHARS) : [])).sort();
  if (!unreadable.length) return ok(name, `${counts}, none unreadable.`);
  // The file names of a restricted source may themselves be confidential.
  const named = source.private || source.channels ? [] : unreadable.slice(0, NAMED_FILES);
  const list = named.length ? `: ${named.join(", ")}${named.length < unreadable.length ? " and more" : ""}` : "";
  const remedy = "Replace or remove them. `threadling doctor` names each one, with the reason.";
  return warning(name, `${counts}, ${unreadable.length.toLocaleString("en")} unreadable${list}.`, remedy);
}
