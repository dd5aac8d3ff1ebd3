// Finds the keys and passwords in a setting, so that they can be masked.
import { existsSync } from "node:fs";
import { unescape as percentDecode } from "node:querystring";

const CREDENTIAL =
  /(token|secret|password|passwd|passphrase|apikey)(_|$)|(^|_)(keys?|pass|pwd|pat|auth|authorization|credentials?|cookie|dsn|sig|jwt)(_|$)/;
const ABOUT_A_CREDENTIAL =
  /_(path|file|dir|url|uri|host|endpoint|type|mode|method|name|user|username|region|id)$|project_key$/;

export function isCredentialName(name: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[\W_]+/g, "_")
    .toLowerCase();
  return CREDENTIAL.test(words) && !ABOUT_A_CREDENTIAL.test(words);
}

/** A random key may start with "/" too, but has no file extension and does not exist on disk. */
const isPath = (value: string): boolean =>
  /^(~|\.\.?|\$\{workspace\})[\\/]|^[a-z]:[\\/]|^\/[^\s+=]*\.\w+$/i.test(value) ||
  (value.startsWith("/") && existsSync(value));

/** The secrets in a named value: all of it, a token after "Bearer", or a password or key inside an address. */
export function secretsIn(name: string, value: string): string[] {
  const inner = [
    ...value.matchAll(/\b(?:Bearer|Basic|[Tt]oken) +([\w.~+/=-]{8,})/g),
    ...value.matchAll(/:\/\/[^\s/:@]*:([^\s/]+)@/g),
    ...value.matchAll(/^(https:\/\/(?:hooks\.slack\.com|discord\.com\/api\/webhooks)\/\S+)/g),
  ].map(([, secret = ""]) => secret);
  const pairs = [...value.matchAll(/(?:^|[\s?&;])([\w.-]{1,64})(?:=|: ?)(?!\/\/|Bearer |Basic )([^\s&;#]+)/g)];
  const named = pairs.flatMap(([, key = "", secret = ""]) => (isCredentialName(key) && !isPath(secret) ? secret : []));
  const parts = [...inner, ...named].flatMap((secret) => [secret, percentDecode(secret)]);
  return isCredentialName(name) && !isPath(value) ? [value, ...parts] : parts;
}
