import { ThreadlingError } from "../../lib/errors.ts";
import type { Text } from "../../lib/language.ts";
import type { Attachment } from "../../port/platform.ts";
import { bytesOf, downloadWithinLimits } from "../common/download.ts";
import type { Api } from "./api.ts";
import { SLACK } from "./phrases.ts";

const MOST_REDIRECTS = 5;
/** On Enterprise Grid, the first redirects to the second. */
const FILE_HOSTS = ["https://files.slack.com", "https://files-origin.slack.com"];
/** A redirect to Slack's CDN has a signed address, and needs no token. */
const CDN = /^https:\/\/[\w.-]+\.slack-edge\.com$/;

const unreadable = (why: Text, remedy: Text = SLACK.uploadAgain()): ThreadlingError =>
  new ThreadlingError("file-unreadable", why, remedy);

const broken = (): ThreadlingError => unreadable(SLACK.downloadBroke());
const signInPage = (): ThreadlingError => unreadable(SLACK.signInPage(), SLACK.addScopes({ scopes: "files:read" }));

/** Only Slack's own hosts get the bot token, since a file that is only linked in Slack can name any host. */
export const mayHaveToken = (url: URL, apiUrl: string | undefined): boolean =>
  FILE_HOSTS.includes(url.origin) || (apiUrl !== undefined && url.origin === new URL(apiUrl).origin);

async function fetchFile(api: Api, source: string, signal: AbortSignal): Promise<Response> {
  if (!URL.canParse(source)) throw unreadable(SLACK.noAccess());
  let url = new URL(source);
  for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
    const withToken = mayHaveToken(url, api.url);
    if (!withToken && !(hops && CDN.test(url.origin))) {
      if (hops && url.searchParams.has("redir")) throw signInPage();
      throw unreadable(SLACK.external(), SLACK.uploadItself());
    }
    const response = await fetch(url, {
      headers: withToken ? { authorization: `Bearer ${api.token}` } : {},
      redirect: "manual",
      signal,
    });
    if (response.ok) return response;
    await response.body?.cancel();
    const location = response.headers.get("location");
    if (!location) throw unreadable(SLACK.fileStatus({ status: response.status }));
    url = new URL(location, url);
  }
  throw unreadable(SLACK.redirects());
}

/** The sign-in page comes with status 200. An uploaded page has the size that Slack gave; a canvas is HTML of any size. */
function isSignInPage(response: Response, size: number, file: Attachment): boolean {
  if (!response.headers.get("content-type")?.startsWith("text/html")) return false;
  if (file.type === "application/vnd.slack-docs") return false;
  return file.bytes ? size !== file.bytes : file.type !== "text/html";
}

export const download = (api: Api, file: Attachment): Promise<Uint8Array> =>
  downloadWithinLimits(file, broken, async (signal) => {
    const response = await fetchFile(api, file.source, signal);
    const data = await bytesOf(response, signal);
    if (isSignInPage(response, data.length, file)) throw signInPage();
    return data;
  });
