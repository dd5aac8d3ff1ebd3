// The file tools that match a model's patterns. Each call runs in a child process.
import { editFile } from "./edit.ts";
import { listTree, search } from "./tree.ts";

const JOBS = { editFile, search, listTree };

export type Matching = { [Name in keyof typeof JOBS]: [Name, ...Parameters<(typeof JOBS)[Name]>] }[keyof typeof JOBS];

export default ([name, ...args]: Matching): Promise<string> => Reflect.apply(JOBS[name], undefined, args);
