import { html, raw } from "hono/html";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Viewer } from "../sign-in.ts";
import { action, type Content, errorMessage, type Html, withCode } from "./parts.ts";
import { SCRIPT } from "./script.ts";

const MENU = ["Overview", "Tasks", "Waiting", "Automation", "Usage", "Settings"] as const;

export interface Page {
  title: string;
  /** The menu entry to highlight, if it differs from the title. */
  section?: (typeof MENU)[number];
  /** Under the title. */
  lead?: Content;
  /** Beside the title. */
  actions?: Content;
  body?: Content;
  status?: ContentfulStatusCode;
  /** An address that the browser loads next, without a click. */
  redirectTo?: string;
}

export const problemPage = (status: ContentfulStatusCode, title: string, why: string): Page => ({
  title,
  status,
  body: errorMessage(why),
});

/** What an action did. */
export interface Notice {
  text: string;
  outcome: "done" | "nothing" | "failed";
}

const NOTICE_TONES = { done: "good", nothing: "warn", failed: "bad" } as const;

/** The notice lies over the page, so that nothing moves under the pointer. */
const noticeBox = ({ text, outcome }: Notice): Html =>
  html`<dialog open class="notice ${NOTICE_TONES[outcome]}" aria-label="Notice"><p id="notice" class="text" role="${outcome === "failed" ? "alert" : "status"}">${withCode(text)}</p><form method="dialog"><button aria-label="Dismiss">×</button></form></dialog>`;

interface Frame {
  root: string;
  /** Absent before a sign-in, when there is no menu either. */
  viewer?: Viewer;
  notice?: Notice;
}

function menu(root: string, viewer: Viewer, current: string): Html {
  const links = MENU.map(
    (label, n) =>
      html`<a href="${n ? `${root}/${label.toLowerCase()}` : root}" aria-current="${label === current ? "page" : "false"}">${label}</a>`,
  );
  return html`<nav aria-label="Pages">${links}</nav>
<div class="viewer"><small>Signed in as <bdi>${viewer.person.name}</bdi></small>${action(`${root}/sign-out`, "Sign out")}</div>`;
}

/** `rel="expect"` delays the first paint until the script has scrolled, so that an early click cannot hit another row. */
export const layout = (page: Page, { root, viewer, notice }: Frame): Html => html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
${page.redirectTo && html`<meta http-equiv="refresh" content="0; url=${page.redirectTo}">`}
<title>${page.title} · Threadling</title>
<link rel="icon" href="${root}/icon.svg">
<link rel="stylesheet" href="${root}/style.css">
<link rel="expect" href="#end" blocking="render">
</head>
<body class="${viewer ? "inside" : "outside"}">
<a class="skip" href="#content">Skip to the content</a>
<header class="top"><div>
<span class="brand"><img src="${root}/icon.svg" alt="" width="24" height="24">Threadling</span>
${viewer && menu(root, viewer, page.section ?? page.title)}
</div></header>
<main id="content" tabindex="-1">
${notice && noticeBox(notice)}
<header class="heading"><div><h1 dir="auto">${page.title}</h1>${page.lead && html`<p>${page.lead}</p>`}</div><div class="buttons">${page.actions}</div></header>
${page.body}
</main>
<script>${raw(SCRIPT)}</script>
<div id="end"></div>
</body>
</html>`;
