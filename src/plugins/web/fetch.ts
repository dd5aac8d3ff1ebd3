import PQueue from "p-queue";
import { fetch, type Response } from "undici";
import { type HostFilter, routeOf } from "../../lib/addresses.ts";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { convert } from "../../lib/formats/convert.ts";
import { charsetIn, kindOf, type Source, startOf } from "../../lib/formats/kinds.ts";
import { LIMITS, MB, SECOND } from "../../lib/limits.ts";
import { networkRemedy, newDispatcher } from "../../lib/network.ts";
import { PACKAGE } from "../../lib/package.ts";
import { plainText } from "../../lib/plain-text.ts";
import { unlessAborted } from "../../lib/time.ts";
import type { ToolContext, ToolResult } from "../../port/index.ts";

/** For the whole download, with its redirects. */
const DOWNLOAD_MS = 30 * SECOND;
const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = {
  "user-agent": `Mozilla/5.0 (compatible; ${PACKAGE.name}/${PACKAGE.version})`,
  accept: "text/html, application/xhtml+xml, */*;q=0.8",
};

/** Limited, since each fetch holds a whole download in memory. */
const fetches = new PQueue({ concurrency: 8 });

type Download = Source & { url: URL };

type Result = Pick<ToolResult, "text" | "leadChars" | "pictures">;

/** Rejects with what went wrong, in words for the model. */
export function fetchText(
  url: URL,
  hostFilter: HostFilter,
  context: Pick<ToolContext, "signal" | "vision">,
): Promise<Result> {
  const { signal } = context;
  return fetches.add(async () => textOf(await download(url, hostFilter, signal), url, context), { signal });
}

async function textOf(
  { url, ...file }: Download,
  asked: URL,
  { signal, vision }: Pick<ToolContext, "signal" | "vision">,
): Promise<Result> {
  const isUnnamedPage = !file.type && /^\s*<(!doctype html|html)/i.test(startOf(file.data, 100));
  const kind = isUnnamedPage ? "html" : kindOf(file);
  if (kind === "picture") throw new Error("It is a picture, and this tool reads only text and documents.");
  if (!kind || kind === "table") {
    // Nothing is added, so that a script can parse JSON or CSV.
    const text = await plainText(file.data, charsetIn(file.type));
    if (text === undefined) throw new Error(`It is not text or a document, but ${file.type ?? "binary data"}.`);
    return { text: text || "(empty)" };
  }
  const { text, leadChars, pictures, parts, problem } = await convert({ ...file, kind, url: url.href, vision }, signal);
  if (!text) throw new Error("The page has no text; it may need JavaScript. Open it in a browser.");
  const notes = [
    url.href !== asked.href && `Redirected to <${url.href}>`,
    problem,
    parts?.length && "The files inside it were not read. They are when a person attaches it.",
  ];
  const head = notes.map((note) => (note ? `[${note}]\n\n` : "")).join("");
  return { text: head + text, leadChars: leadChars && head.length + leadChars, pictures };
}

async function download(first: URL, hostFilter: HostFilter, stop: AbortSignal): Promise<Download> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), DOWNLOAD_MS);
  const signal = AbortSignal.any([stop, late.signal]);
  let url = first;
  try {
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const answer = await get(url, hostFilter, signal);
      if (!(answer instanceof URL)) return answer;
      url = answer;
    }
    throw new Error(`It redirects more than ${MAX_REDIRECTS} times, and may need cookies. Open it in a browser.`);
  } catch (error) {
    if (late.signal.aborted) throw new Error(`${url.host} did not send it within ${DOWNLOAD_MS / SECOND} seconds.`);
    // `fetch` hides what happened in the cause of a TypeError.
    if (!(error instanceof TypeError && error.cause)) throw error;
    const { code = "" } = error.cause as { code?: string };
    const message = `The connection to ${url.host} failed: ${explain(error.cause)}.`;
    throw new ThreadlingError("unreachable", message, networkRemedy(code) ?? "");
  } finally {
    clearTimeout(timer);
  }
}

/** One request, on a connection of its own to the addresses that were checked. A redirect gives its target. */
async function get(url: URL, hostFilter: HostFilter, signal: AbortSignal): Promise<Download | URL> {
  if (url.username || url.password) throw new Error("Blocked: the address holds a user name or password.");
  const { proxy, lookup } = await unlessAborted(signal, routeOf(hostFilter, url));
  const dispatcher = await newDispatcher(proxy ? {} : { connect: { lookup } });
  try {
    const response = await fetch(url, { dispatcher, signal, headers: HEADERS, redirect: "manual" });
    const location = REDIRECTS.includes(response.status) && response.headers.get("location");
    if (location) return targetOf(location, url);
    if (!response.ok) throw new Error(refusalOf(response, url));
    const type = response.headers.get("content-type") ?? undefined;
    // Content-Type wins over the URL's ending, since a page that shows a file may end in that file's name.
    const name = type && !type.includes("octet-stream") ? "" : url.pathname;
    return { url, name, type, data: await bodyOf(response) };
  } finally {
    await dispatcher.destroy();
  }
}

function targetOf(location: string, from: URL): URL {
  // Headers are read as Latin-1, and servers write UTF-8.
  const written = Buffer.from(location, "latin1").toString().replace(/#.*/, "");
  const target = URL.canParse(written, from.href) ? new URL(written, from) : undefined;
  if (target && /^https?:$/.test(target.protocol)) return target;
  throw new Error("Blocked: it redirects to an address that is not http or https.");
}

function refusalOf({ status, statusText }: Response, { host }: URL): string {
  const hint = status === 401 || status === 403 ? " It may need a sign-in, or refuse programs." : "";
  return `${host} answered ${`${status} ${statusText}`.trim()}.${hint}`;
}

/** Counts what arrives after unpacking, since a small compressed body can be endless. */
async function bodyOf({ body, headers }: Response): Promise<Uint8Array> {
  const tooBig = new Error(`It is too big: the limit is ${LIMITS.fileBytes / MB} MB.`);
  if (Number(headers.get("content-length")) > LIMITS.fileBytes) throw tooBig;
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > LIMITS.fileBytes) throw tooBig;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
