import type { Attachment } from "../../bot/platform.ts";
import { ThreadlingError } from "../../util/errors.ts";
import { bytesOf, checkFileSize, TRANSFER_MS } from "../common/download.ts";
import type { Api } from "./api.ts";
import { scopeRemedy } from "./scopes.ts";

const MOST_REDIRECTS = 5;

const unreadable = (why: string, remedy = "Upload it again."): ThreadlingError =>
  new ThreadlingError("file-unreadable", why, remedy);

const signInPage = (): ThreadlingError =>
  unreadable("Slack sent its sign-in page in place of the file.", scopeRemedy("files:read"));

/** A file that is only linked in Slack can name any host. */
export const mayHaveToken = (url: URL, apiUrl: string | undefined): boolean =>
  url.origin === "https://files.slack.com" || (apiUrl !== undefined && url.origin === new URL(apiUrl).origin);

async function fetchFile(api: Api, source: string): Promise<Response> {
  if (!URL.canParse(source)) throw unreadable("Slack gives no access to the file: it may be deleted or hidden.");
  const signal = AbortSignal.timeout(TRANSFER_MS);
  let url = new URL(source);
  for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
    if (!mayHaveToken(url, api.url)) {
      if (hops && url.searchParams.has("redir")) throw signInPage();
      throw unreadable("The file is kept outside Slack.", "Upload the file itself.");
    }
    const response = await fetch(url, {
      headers: { authorization: `Bearer ${api.token}` },
      redirect: "manual",
      signal,
    });
    if (response.ok) return response;
    await response.body?.cancel();
    const location = response.headers.get("location");
    if (!location) throw unreadable(`Slack answered ${response.status} for the file.`);
    url = new URL(location, url);
  }
  throw unreadable("Slack redirected the download too often.");
}

/** The sign-in page comes with status 200. An uploaded page has the size that Slack gave; a canvas is HTML of any size. */
function isSignInPage(response: Response, size: number, file: Attachment): boolean {
  if (!response.headers.get("content-type")?.startsWith("text/html")) return false;
  if (file.type === "application/vnd.slack-docs") return false;
  return file.bytes ? size !== file.bytes : file.type !== "text/html";
}

export async function download(api: Api, file: Attachment): Promise<Uint8Array> {
  checkFileSize(file.bytes);
  try {
    const response = await fetchFile(api, file.source);
    const data = await bytesOf(response);
    if (isSignInPage(response, data.length, file)) throw signInPage();
    return data;
  } catch (error) {
    throw error instanceof ThreadlingError ? error : unreadable("The download from Slack broke off.");
  }
}
