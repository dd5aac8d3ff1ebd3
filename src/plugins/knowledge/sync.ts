// One indexing pass, which brings the store in line with the folders.

import { createHash } from "node:crypto";
import { explain } from "../../lib/errors.ts";
import { idFrom } from "../../lib/ids.ts";
import { letOthersRun } from "../../lib/time.ts";
import type { Host } from "../../port/index.ts";
import { type Listed, listFolder, readBytes, readText } from "./folder.ts";
import { beingIndexed, judgeSource, KIND } from "./health.ts";
import type { Lease } from "./lease.ts";
import { splitPassages } from "./passages.ts";
import type { Source } from "./settings.ts";
import { batchesOf, type Document, documentId, forAll, type Gaps, type Store, type Update } from "./store.ts";
import { embedDocument } from "./vectors.ts";

/** Plain text needs no converter, so these files are indexed first, in batches that share a commit. */
const PLAIN = /\.(md|markdown|mdx|txt|rst|adoc)$/i;
const PLAIN_AT_ONCE = 16;
const PLAIN_BYTES = 200_000;

export interface Pass {
  host: Host<Source[]>;
  store: Store;
  lease: Lease;
  /** By document id, the stamp at which this process last hashed the file. Stamps differ among replicas, and hashes do not. */
  hashed: Map<string, { stamp?: string; hash: string }>;
  /**
   * The first pass after a start or reload retries unreadable files, and drops a missing folder's documents at once.
   */
  isFirst: boolean;
}

const isPlain = ({ path, size = 0 }: Listed): boolean => PLAIN.test(path) && size <= PLAIN_BYTES;

/** Other files are converted one at a time, which leaves a converter free for attachments. */
const inSteps = (files: Listed[]): Listed[][] => [
  ...batchesOf(files.filter(isPlain), PLAIN_AT_ONCE),
  ...files.filter((file) => !isPlain(file)).map((file) => [file]),
];

const holds = (folder: Listed, { source, path }: Document): boolean =>
  source === folder.source.id && (!folder.path || path.startsWith(`${folder.path}/`));

/** For a file that cannot be opened, the hash is that of the error's text. */
async function open({ hashed }: Pass, file: Listed): Promise<{ hash: string; data?: Buffer; problem?: string }> {
  const data = file.problem ?? (await readBytes(file).catch(explain));
  if (typeof data === "string") return { hash: idFrom(data), problem: data };
  const hash = createHash("sha256").update(data).digest("base64url");
  hashed.set(documentId(file), { stamp: file.stamp, hash });
  return { hash, data };
}

async function isCurrent(pass: Pass, file: Listed, stored: Document | undefined): Promise<boolean> {
  pass.lease.signal.throwIfAborted();
  if (!stored?.hash || (pass.isFirst && stored.problem && !stored.passages)) return false;
  if (file.stamp && file.stamp === stored.stamp) return true;
  const last = pass.hashed.get(documentId(file));
  return stored.hash === (last && last.stamp === file.stamp ? last : await open(pass, file)).hash;
}

async function readUpdate(pass: Pass, file: Listed): Promise<Update> {
  const { host, lease } = pass;
  const { source, path } = file;
  const { hash, data, problem } = await open(pass, file);
  const reading = data ? await readText(host, file, data, lease.signal) : { text: "", problem };
  if (reading.problem)
    host.log.warn({ source: source.name, path, problem: reading.problem }, "A document was not read whole");
  const document = { source: source.id, path, hash, stamp: data && file.stamp, problem: reading.problem };
  return { id: documentId(file), document, passages: await splitPassages(reading, path) };
}

export async function sync(pass: Pass): Promise<void> {
  const { host, store, lease } = pass;
  const { signal } = lease;
  const { options: sources, embeddings } = host;
  const known = await store.listDocuments();
  const files = (await Promise.all(sources.map((source) => listFolder(source, signal)))).flat();
  const pending = new Set<Listed>();
  const lacksVectors = ({ passages, embedded }: Document): boolean =>
    embeddings !== undefined && passages > 0 && embedded !== embeddings.id;
  function gapsOf({ id }: Source): Gaps {
    const own = [...known.values()].filter(({ source }) => source === id);
    return {
      pending: [...pending].filter(({ source }) => source.id === id).length,
      unreadable: own.filter(({ problem }) => problem).length,
      unembedded: own.filter(lacksVectors).length,
    };
  }

  // Removals come first: a file may have been taken out because it should not be found.
  const ids = new Set(files.map(documentId));
  // A folder may be away for a moment, as during a deployment. Its documents stay until a second pass misses it too.
  const away = pass.isFirst ? [] : files.filter((file) => file.problem && !known.get(documentId(file))?.problem);
  const gone = [...known].filter(([id, document]) => !ids.has(id) && !away.some((folder) => holds(folder, document)));
  for (const batch of batchesOf(gone, PLAIN_AT_ONCE)) {
    await forAll(batch, async ([id, document]) => {
      await store.remove(id, document, signal);
      known.delete(id);
      pass.hashed.delete(id);
    });
  }
  for (const batch of inSteps(files)) {
    const current = await Promise.all(batch.map((file) => isCurrent(pass, file, known.get(documentId(file)))));
    for (const file of batch.filter((_, n) => !current[n])) pending.add(file);
    await letOthersRun();
  }
  let { embeddingProblem } = lease.progress();
  lease.progress = () => ({ gaps: Object.fromEntries(sources.map((one) => [one.id, gapsOf(one)])), embeddingProblem });

  const changed = [...pending];
  for (const source of sources) {
    const isNew = ![...known.values()].some((document) => document.source === source.id);
    const { pending: files } = gapsOf(source);
    if (isNew && files) host.health.report(KIND, beingIndexed(source, files));
  }
  for (const batch of inSteps(changed)) {
    await store.write(await Promise.all(batch.map((file) => readUpdate(pass, file))), known, signal);
    for (const file of batch) pending.delete(file);
  }
  if (changed.length || gone.length) {
    host.log.info({ changed: changed.length, removed: gone.length }, "The documents were indexed");
  }

  // A reload may have removed these sources, and their health must then not be reported.
  signal.throwIfAborted();
  for (const source of sources) host.health.report(KIND, judgeSource(source, [...known.values()]));

  let problem: string | undefined;
  for (const [id, document] of known) {
    if (!embeddings || !lacksVectors(document)) continue;
    try {
      await embedDocument(store, embeddings, id, document, signal);
      document.embedded = embeddings.id;
    } catch (error) {
      signal.throwIfAborted();
      problem = host.mask(explain(error));
      // If a test text is embedded, the server refused only this document, so continue with the others.
      if (!(await embeddings.embed(["test"], signal).catch(() => undefined))) break;
    }
  }
  if (problem && problem !== embeddingProblem) host.log.warn({ problem }, "Documents could not be embedded");
  embeddingProblem = problem;
}
