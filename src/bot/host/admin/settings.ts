// The settings in force, without any value that comes from the environment or may be a secret.
import type { Settings } from "../../../config/settings.ts";
import { isCredentialName, secretsIn } from "../../../lib/secrets.ts";
import { asPattern, mask } from "../../../lib/text.ts";
import type { SettingsInForce } from "../../../port/admin.ts";
import { DEFAULT_PROMPT } from "../../agents.ts";

const MASK = "[secret]";
/** Keys that come only from the environment, are shown in another form, or are internal. */
const LEFT_OUT = [
  ...["slack", "discord", "dataDir", "databaseUrl", "http", "network", "secretKey", "logLevel"],
  ...["prompt", "options", "secrets", "environment", "botFiles"],
];
/** Any value under these keys may be a credential, whatever it is called. */
const ALL_SECRET = ["env", "headers", "variables", "toolVariables"];
/** Named like a credential, but it only chooses a trigger's thread. */
const NOT_SECRET = ["threadKey"];
/** Values under these keys may embed an unnamed credential, such as a part of a hosted server's path. */
const MAY_HOLD_A_KEY = ["url", "endpointUrl", "args"];

const withoutKeys = (text: string): string => text.replace(/[\w+=%-]{20,}/g, (word) => (/\d/.test(word) ? MASK : word));

/**
 * Every value that the console and the health record mask. Includes servers' `env` and `headers`, which their errors
 * may quote.
 */
export function listHidden({ secrets, environment, servers }: Settings): string[] {
  const given = servers.flatMap((one) => Object.values("env" in one ? one.env : "headers" in one ? one.headers : {}));
  // The settings keep an address without its last slash.
  const addresses = environment.flatMap((value) => (URL.canParse(value) ? value.replace(/\/+$/, "") : []));
  return [...secrets, ...environment, ...addresses, ...given];
}

/**
 * Unlike `mask`, also hides a short value where it is a whole word. Single characters and numbers of up to three digits
 * stay, since they would match ordinary text.
 */
export const maskWords = (text: string, hidden: string[]): string =>
  hidden
    .filter((value) => value.length < 8 && !/^(\d{0,3}|.)$/.test(value))
    .reduce(
      (left, value) => left.replace(new RegExp(`${asPattern(MASK)}|(?<!\\w)${asPattern(value)}(?!\\w)`, "g"), MASK),
      mask(text, hidden),
    );

function maskText(secrets: string[], text: string, key: string): string {
  if (secrets.includes(text) || (isCredentialName(key) && !NOT_SECRET.includes(key))) return MASK;
  const rest = secretsIn("", text).reduce((left, secret) => left.replaceAll(secret, MASK), maskWords(text, secrets));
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
  const secrets = listHidden(settings);
  const { prompt, options } = settings;
  const rest = Object.fromEntries(Object.entries(settings).filter(([key]) => !LEFT_OUT.includes(key)));
  const values = {
    ...rest,
    ...options,
    servers: settings.servers.map((server) => ({ ...server, plugin: undefined })),
  };
  return {
    model: mask(settings.model.id, secrets),
    store: settings.databaseUrl ? "PostgreSQL" : "SQLite",
    maxSteps: settings.limits.maxSteps,
    retentionDays: settings.limits.retentionDays,
    prompt: mask(prompt ?? DEFAULT_PROMPT, secrets),
    channels: Object.keys(settings.channels),
    values: Object.fromEntries(Object.entries(values).map(([key, value]) => [key, maskValue(secrets, value, key)])),
  };
}
