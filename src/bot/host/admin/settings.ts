// The settings in force, with every value masked that may be a secret.
import type { Settings } from "../../../config/settings.ts";
import { isCredentialName, secretsIn } from "../../../lib/secrets.ts";
import { mask } from "../../../lib/text.ts";
import type { SettingsInForce } from "../../../port/admin.ts";
import { DEFAULT_PROMPT } from "../../agents.ts";

const MASK = "[secret]";
/** Any value under these keys may be a credential, whatever it is called. */
const ALL_SECRET = ["env", "headers", "variables"];
/** Named like a credential, but it only chooses a trigger's thread. */
const NOT_SECRET = ["threadKey"];
/** These may hold a key that nothing names as one, such as a part of a hosted server's path. */
const MAY_HOLD_A_KEY = ["url", "endpointUrl", "args"];

const withoutKeys = (text: string): string => text.replace(/[\w+=%-]{20,}/g, (word) => (/\d/.test(word) ? MASK : word));

/** Unlike `mask`, this also hides a secret that is too short to be looked for in other text. */
function maskText(secrets: string[], text: string, key: string): string {
  if (secrets.includes(text) || (isCredentialName(key) && !NOT_SECRET.includes(key))) return MASK;
  const rest = secretsIn("", text).reduce((left, secret) => left.replaceAll(secret, MASK), mask(text, secrets));
  return MAY_HOLD_A_KEY.includes(key) ? withoutKeys(rest) : rest;
}

/** A plug-in's `read` may return any value, so what JSON cannot hold is left out. */
function maskValue(secrets: string[], value: unknown, key = "", parents: unknown[] = []): unknown {
  if (typeof value === "string") return maskText(secrets, value, key);
  if (typeof value === "function" || typeof value === "bigint" || parents.includes(value)) return undefined;
  if (!value || typeof value !== "object") return value;
  const maskChild = (child: unknown, name: string): unknown => maskValue(secrets, child, name, [...parents, value]);
  if (Array.isArray(value)) return value.map((child) => maskChild(child, key));
  if (ArrayBuffer.isView(value)) return MASK;
  return Object.fromEntries(
    Object.entries(value).map(([name, child]) => [name, ALL_SECRET.includes(key) ? MASK : maskChild(child, name)]),
  );
}

export function readSettings(settings: Settings): SettingsInForce {
  const { secrets, prompt, network, options, botFiles: _botFiles, ...rest } = settings;
  const values = {
    ...rest,
    ...options,
    servers: rest.servers.map((server) => ({ ...server, plugin: undefined })),
    // The certificates in `network` are long, and say nothing to a reader.
    network: { variables: network.variables },
  };
  return {
    model: rest.model.id,
    store: rest.databaseUrl ? "PostgreSQL" : "SQLite",
    maxSteps: rest.limits.maxSteps,
    retentionDays: rest.limits.retentionDays,
    prompt: mask(prompt ?? DEFAULT_PROMPT, secrets),
    channels: Object.keys(rest.channels),
    values: Object.fromEntries(Object.entries(values).map(([key, value]) => [key, maskValue(secrets, value, key)])),
  };
}
