// Search by words and by meaning, for a plug-in's own texts.

export interface Indexed<Value = unknown> {
  key: string;
  value: Value;
}

/** Values that are found by a text, in the bot's store. They have no labels, so `erase` does not reach them. */
export interface TextIndex<Value = unknown> {
  /** Stores all or none, and replaces entries with the same keys. Other queries wait meanwhile, so give a few dozen. */
  put(entries: (Indexed<Value> & { text: string; group: string })[]): Promise<void>;
  /** The entries that exist, in the order of the keys. */
  get(keys: string[]): Promise<Indexed<Value>[]>;
  delete(keys: string[]): Promise<void>;
  /** The best entries for a question in plain words, by BM25. Other groups affect neither the hits nor their order. */
  search(
    question: string,
    options: { groups: string[]; limit: number },
  ): Promise<(Indexed<Value> & { score: number })[]>;
}

/** The model that the setting `embeddings` names. */
export interface Embeddings {
  /** Changes with the model. Vectors that were made under different ids cannot be compared. */
  id: string;
  /** One request, with no retry. Resolves with a vector for each text. */
  embed(texts: string[], signal: AbortSignal): Promise<number[][]>;
}
