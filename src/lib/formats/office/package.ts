// The zip of XML parts that an OOXML or OpenDocument file is.

import { posix } from "node:path";
import { unzipSync, zipSync } from "fflate";
import { MB } from "../../limits.ts";
import { descendants, type Parent, parseXml, toXml } from "./xml.ts";

const PART_BYTES = 200 * MB;
/** The limit on the XML of all trees in memory at once. A tree and its conversion take 60 times the size of the XML. */
const TREE_BYTES = 5 * MB;

export class Empty extends Error {}

export class TooLarge extends Error {
  override message = "it unpacks to too much";
}

export interface Relation {
  id: string;
  /** The last word of its URI, such as `header`. */
  type: string;
  path: string;
}

export class Package {
  /** Each part's unpacked size, as the archive states it. The process's memory limit catches a false size. */
  readonly sizes = new Map<string, number>();
  readonly #data: Uint8Array;
  readonly #changed: Record<string, Uint8Array> = {};
  #held = 0;
  readonly #trees = new Map<string, Parent>();

  constructor(data: Uint8Array) {
    this.#data = data;
    unzipSync(data, { filter: ({ name, originalSize }) => !this.sizes.set(name, originalSize) });
    if ([...this.sizes.values()].some((bytes) => bytes > PART_BYTES)) throw new TooLarge();
  }

  /** Empty for a part that is missing. */
  bytes(path: string): Buffer {
    const data =
      this.#changed[path] ?? unzipSync(this.#data, { filter: ({ name }) => name === path })[path] ?? new Uint8Array();
    return Buffer.from(data.buffer, data.byteOffset, data.length);
  }

  /** Changes to the tree go into `pack`. */
  tree(path: string): Parent {
    if (!this.#trees.has(path)) this.#held += this.sizes.get(path) ?? 0;
    if (this.#held > TREE_BYTES) throw new TooLarge();
    const tree = this.#trees.get(path) ?? parseXml(new TextDecoder().decode(this.bytes(path)));
    this.#trees.set(path, tree);
    return tree;
  }

  /** The relationships of an OOXML part or, without `path`, of the package itself. */
  relations(path = ""): Relation[] {
    const { dir, base } = posix.parse(path);
    return descendants(this.tree(posix.join(dir, "_rels", `${base}.rels`)), "Relationship").map(
      ({ attribs: { Id = "", Type = "", Target = "" } }) => ({
        id: Id,
        type: posix.basename(Type),
        path: posix.resolve("/", dir, Target).slice(1),
      }),
    );
  }

  related(path: string, ...types: string[]): string[] {
    return this.relations(path).flatMap((relation) => (types.includes(relation.type) ? relation.path : []));
  }

  get main(): string {
    return this.related("", "officeDocument")[0] ?? "";
  }

  /** Writes the trees back, and frees their memory. Later changes to them are lost. */
  release(): void {
    for (const [path, tree] of this.#trees) {
      if (this.sizes.has(path)) this.#changed[path] = Buffer.from(toXml(tree));
    }
    this.#trees.clear();
    this.#held = 0;
  }

  pack(added: Record<string, Uint8Array> = {}): Uint8Array {
    this.release();
    return zipSync({ ...unzipSync(this.#data), ...this.#changed, ...added }, { level: 0 });
  }
}
