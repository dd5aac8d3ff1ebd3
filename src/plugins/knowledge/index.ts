// The team's documents: folders that are indexed in the background, and that the model searches.
import { definePlugin } from "../../port/index.ts";
import { Indexer } from "./indexer.ts";
import { search } from "./search.ts";
import { OPTIONS, sourcesAt } from "./settings.ts";
import { Store } from "./store.ts";
import { knowledgeTools } from "./tools.ts";
import { Vectors } from "./vectors.ts";

const CITING = `For a question that the team's documents may answer, call knowledge__search first, and answer from \
what it found, with each source's link, or say that it found nothing.`;

export default definePlugin(OPTIONS, (host) => {
  const store = new Store(host);
  const vectors = new Vectors(store);
  const indexer = new Indexer(host, store, () => vectors.refresh(host.embeddings?.id));
  const tools = knowledgeTools(host, store, async (...query) => {
    await indexer.settle();
    return search({ host, store, vectors }, ...query);
  });

  return {
    name: "knowledge",
    tools: ({ place }) => (sourcesAt(host.options, place).length ? { tools, instructions: [CITING] } : { tools: [] }),
    start: () => indexer.restart(),
    reload: () => indexer.restart(),
    stop: () => indexer.stop(),
    check: async () => (await import("./checks.ts")).checkFolders(host),
  };
});
