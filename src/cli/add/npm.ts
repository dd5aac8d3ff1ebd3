// An MCP server in an npm package, which `npx` starts.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { promisify } from "node:util";
import * as clack from "@clack/prompts";
import { getDefaultEnvironment } from "@modelcontextprotocol/sdk/client/stdio.js";
import { flagOf } from "../../config/secrets.ts";
import { nameFrom } from "../../config/servers.ts";
import { explain } from "../../lib/errors.ts";
import { MINUTE } from "../../lib/limits.ts";
import { networkVariables } from "../../lib/network.ts";
import { secretsIn } from "../../lib/secrets.ts";
import { asPattern, parseJson } from "../../lib/text.ts";
import { answer, askText, cancelled } from "../setup/prompts.ts";
import { type Candidate, type Context, refusal, refuseFlags } from "./candidate.ts";
import { isVariableName, keysIn } from "./keys.ts";

/** A name, with a version, range or tag if wanted. Neither part can be read as a flag, a path or a git address. */
export const PACKAGE_SPEC = /^((?:@[a-z\d][\w.-]*\/)?[a-z\d][\w.-]*)(?:@([\w^~<>=*][\w.+^~<>=*| -]*))?$/i;

const withoutVersion = (spec: string): string => PACKAGE_SPEC.exec(spec)?.[1] ?? resolve(spec);

/** `spec` is a package in the registry, or the absolute path of a package's folder. */
export function npmServer(spec: string, args: string[], context: Context): Candidate {
  const { agent, keys, options, attended } = context;
  refuseFlags(options, ["url", "header", "signIn", "issuer"], "an npm package");
  // The bot may be started from another folder.
  const portable = (arg: string): string =>
    /^\.\.?([\\/]|$)/.test(arg) && existsSync(arg) ? agent.refer(resolve(arg), "${workspaceFolder}") : arg;
  return {
    name: nameFrom({ command: "npx", args: [spec] }),
    isSame: (server) => server.type === "stdio" && server.args.map(withoutVersion).includes(withoutVersion(spec)),
    async setUp(name) {
      // A server inherits few variables. Without this one, a private package's name would go to the public registry.
      const registry = process.env.npm_config_registry ?? process.env.NPM_CONFIG_REGISTRY;
      const pinned = isAbsolute(spec) ? agent.refer(spec, "${workspaceFolder}") : await pin(spec, registry, context);
      const question = { message: `Run ${pinned}? It can do whatever the bot's user can on this machine.` };
      if (attended && options.check && !(await answer(clack.confirm(question)))) throw cancelled();
      const hide = (text: string, flag = ""): string => {
        const secrets = text.includes("${") ? [] : [...secretsIn(flag, text), ...keysIn(text)];
        const longestFirst = secrets.sort((a, b) => b.length - a.length);
        const pattern = new RegExp(longestFirst.map(asPattern).join("|"), "g");
        return secrets.length ? text.replace(pattern, (secret) => keys.extract(name, secret)) : text;
      };
      const own = args.map((arg, index) => hide(portable(arg), flagOf(args, index)));
      const env = { ...(registry && { npm_config_registry: hide(registry) }), ...(await askVariables(context)) };
      return { command: "npx", args: ["-y", pinned, ...own], ...(Object.keys(env).length > 0 && { env }) };
    },
  };
}

/** The spec with one exact version, so that the bot runs the code that was tried. */
async function pin(spec: string, registry: string | undefined, { options, notes, signal }: Context): Promise<string> {
  if (!options.check) {
    if (!/.@\d+\.\d+\.\d+[\w.+-]*$/.test(spec)) {
      notes.push(`No version was tried, so none is pinned. Write ${withoutVersion(spec)}@VERSION in agent.json.`);
    }
    return spec;
  }
  const env = { ...getDefaultEnvironment(), ...networkVariables(), npm_config_registry: registry };
  const view = ["view", spec, "version", "--json", "--fetch-retries=0", "--no-update-notifier"];
  const { stdout } = await promisify(execFile)("npm", view, { env, signal, timeout: MINUTE }).catch((error) => {
    signal.throwIfAborted();
    const reason = Object(parseJson(error.stdout ?? "")).error?.summary ?? explain(error);
    throw refusal(`npm cannot find ${spec}: ${reason}`, "Nothing was written. Check the name and the registry.");
  });
  // A range gives a list.
  const version = [parseJson(stdout)].flat().at(-1);
  if (typeof version === "string" && /^[\w.+-]+$/.test(version)) return `${withoutVersion(spec)}@${version}`;
  throw refusal(`npm has no version that fits ${spec}.`, "Nothing was written. Leave the version out for the newest.");
}

async function askVariables({ keys, options, attended }: Context): Promise<Record<string, string>> {
  const question = "The names of the variables that it needs, such as API_TOKEN (Enter for none)";
  const names = options.env ?? (attended ? ((await askText(question, "")).match(/[^\s,]+/g) ?? []) : []);
  if (!names.every(isVariableName)) throw refusal("Those are not names of variables.", "Nothing was written.");
  if (options.keyStdin && names.length !== 1) {
    throw refusal("A package reads its key from a variable.", "Name that one variable with --env.");
  }
  const env: Record<string, string> = {};
  for (const name of names) env[name] = await keys.obtain(name, { label: `the package's ${name}` });
  return env;
}
