// The knowledge plug-in on a store, with no bot around it.
import { readersOf, readInPlace } from "../../src/bot/read-file.ts";
import { embeddingsOf } from "../../src/models/embeddings.ts";
import { documents, knowledge } from "../../src/plugins/library.ts";
import { openCollection } from "../../src/store/collections.ts";
import { openIndex } from "../../src/store/indexes.ts";
import { memoryLog } from "./log.ts";
import { json, listen } from "./loopback.ts";
import { until } from "./until.ts";

/** `read` lists the files that reached a reader. `model` is `{ id, endpointUrl }`, for embeddings. */
export function knowledgeOn(db, folder, sources, { model, readFile, botFiles = [] } = {}) {
  const optionsFor = (written) => knowledge.options.read(written, { report() {}, botFiles, deployment: { folder } });
  const read = [];
  const reported = new Map();
  const readers = readersOf([{ readFile }, documents({ servers: { offering: () => [] } })]);
  const host = {
    options: optionsFor(sources),
    log: memoryLog(),
    mask: (text) => text,
    health: { report: (_, finding) => reported.set(finding.name, finding), keepOnly() {} },
    collection: (name) => openCollection(db, "builtin", name),
    index: (name) => openIndex(db, "builtin", name),
    embeddings: model && embeddingsOf({ embeddings: "embed", models: { embed: { name: "embed", ...model } } }),
    readFile: (file, options) => read.push(file.name) && readInPlace(file, options, readers),
  };
  const plugin = knowledge(host);

  function call(name, args, channel = "C1") {
    const place = { platform: "slack", channel };
    const tool = plugin.tools({ place }).tools.find((one) => one.name === `knowledge__${name}`);
    return tool.run(args, { place, signal: new AbortController().signal });
  }
  const state = () => host.collection("knowledge-state").get("state");

  /** Starts or reloads, and resolves once a pass has ended. */
  async function index(next, ms?) {
    if (next) host.options = optionsFor(next);
    const before = (await state())?.version ?? 0;
    plugin.reload();
    await until("the pass to end", () => state().then((row) => row?.version > before && !row.value.heldUntil), ms);
  }
  const search = async (query, channel?) => (await call("search", { query }, channel)).text;
  return { host, plugin, reported, read, call, search, index, stop: plugin.stop };
}

/** An embedding server. `vectorOf` gives a text's vector, and `fault` may give a status to refuse a request with. */
export async function startEmbedder(vectorOf) {
  const embedder = { texts: [], requests: [], fault: undefined };
  const server = await listen((request, response, body) => {
    const { input, ...rest } = JSON.parse(body);
    embedder.requests.push({ url: request.url, key: request.headers.authorization, ...rest });
    const status = embedder.fault?.(input);
    if (status) return json(response, status, { error: { message: "refused" } });
    embedder.texts.push(...input);
    // The order of `data` is not promised.
    json(response, 200, { data: input.map((text, index) => ({ index, embedding: vectorOf(text) })).reverse() });
  });
  return Object.assign(embedder, { model: { id: "small", endpointUrl: `${server.origin}/v1` }, close: server.close });
}
