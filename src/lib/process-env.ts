// Libraries and people's own tools look only in `process.env`, so some variables of a `.env` are copied there.
import { AsyncLocalStorage } from "node:async_hooks";
import { syncBuiltinESMExports } from "node:module";

interface State {
  env: NodeJS.ProcessEnv;
  /** Each copied variable, with the inherited value that it overrides, and the set that it belongs to. */
  exported: Map<string, { value: string; inherited?: string; set?: string }>;
}

const staging = new AsyncLocalStorage<State>();
/** The stages whose `work` is still running. A timer that outlives a stage keeps it as its async context. */
const open = new Set<State | undefined>();
let exported: State["exported"] = new Map();
let real = process.env;

const staged = (): State | undefined => (open.has(staging.getStore()) ? staging.getStore() : undefined);

function assign(env: NodeJS.ProcessEnv, name: string, value: string | undefined): void {
  if (value === undefined) delete env[name];
  else env[name] = value;
}

/** Copies variables into `process.env`. With `set`, first removes the variables last exported under that name. */
export function exportVariables(variables: Record<string, string>, set?: string): void {
  const copies = staged()?.exported ?? exported;
  const before = inheritedVariables();
  for (const [name, copy] of copies) {
    if (set === undefined || copy.set !== set) continue;
    assign(process.env, name, before[name]);
    copies.delete(name);
  }
  for (const [name, value] of Object.entries(variables)) copies.set(name, { value, inherited: before[name], set });
  Object.assign(process.env, variables);
}

/** `process.env` without the copied variables. At a reload, their old values would override the edited file. */
export function inheritedVariables(): NodeJS.ProcessEnv {
  const env = { ...process.env };
  for (const [name, { value, inherited }] of staged()?.exported ?? exported) {
    if (env[name] === value) assign(env, name, inherited);
  }
  return env;
}

const current = (): NodeJS.ProcessEnv => staged()?.env ?? real;
const ROUTER = new Proxy<NodeJS.ProcessEnv>(
  {},
  {
    get: (_, name) => Reflect.get(current(), name),
    set: (_, name, value) => Reflect.set(current(), name, String(value)),
    has: (_, name) => Reflect.has(current(), name),
    ownKeys: () => Reflect.ownKeys(current()),
    deleteProperty: (_, name) => Reflect.deleteProperty(current(), name),
    getOwnPropertyDescriptor: (_, name) => Reflect.getOwnPropertyDescriptor(current(), name),
  },
);

function setEnv(env: NodeJS.ProcessEnv): void {
  process.env = env;
  // For `import { env } from "node:process"`.
  syncBuiltinESMExports();
}

/**
 * Runs `work` on its own copy of `process.env`, while all other code keeps the real one. Resolves with its result, and
 * with a function that applies its changes in one step.
 */
export async function stageVariables<T>(work: () => Promise<T>): Promise<[result: T, commit: () => void]> {
  if (!open.size) real = process.env;
  const before = { ...real };
  const stage: State = { env: { ...real }, exported: new Map(exported) };
  open.add(stage);
  setEnv(ROUTER);
  function commit(): void {
    for (const name of Object.keys({ ...before, ...stage.env })) {
      if (stage.env[name] !== before[name]) assign(real, name, stage.env[name]);
    }
    exported = stage.exported;
  }
  try {
    return [await staging.run(stage, work), commit];
  } finally {
    open.delete(stage);
    if (!open.size) {
      setEnv(real);
      // On Node 20, an enabled AsyncLocalStorage slows every promise.
      staging.disable();
    }
  }
}
