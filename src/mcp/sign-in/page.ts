import type { ServerResponse } from "node:http";

const STYLE = "body{font:18px/1.5 system-ui;max-width:32em;margin:4em auto;padding:0 1em}code{font-size:2em}";

/** The address holds a one-time secret, and the page may show a code. */
export const PRIVATE = { "cache-control": "no-store", "referrer-policy": "no-referrer" };

const escaped = (text: string): string => text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);

export function sendPage(response: ServerResponse, status: number, title: string, text: string, code?: string): void {
  response.writeHead(status, {
    ...PRIVATE,
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
  });
  response.end(`<!doctype html>
<html lang="en"><meta name="viewport" content="width=device-width"><title>${escaped(title)}</title>
<style>${STYLE}</style>
<h1>${escaped(title)}</h1>${code ? `<p><code>${escaped(code)}</code></p>` : ""}<p>${escaped(text)}</p></html>`);
}
