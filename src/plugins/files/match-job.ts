// The file tools that match a model's patterns. They run in a process of their own.
import { editFile } from "./edit.ts";
import { search, treeOf } from "./tree.ts";

const JOBS = { editFile, search, treeOf };

export type Matching = { [Name in keyof typeof JOBS]: [Name, ...Parameters<(typeof JOBS)[Name]>] }[keyof typeof JOBS];

export default ([name, ...args]: Matching): Promise<string> => Reflect.apply(JOBS[name], undefined, args);
