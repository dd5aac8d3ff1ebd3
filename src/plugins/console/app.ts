// The console's routes, and the guards in front of them. The first request loads this module.
import { getRequestListener } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { explain, problemOf, ThreadlingError } from "../../lib/errors.ts";
import { SECOND } from "../../lib/limits.ts";
import type { Route } from "../../port/index.ts";
import { Directory, nameCache } from "./directory.ts";
import { clickOf, findResult, once } from "./once.ts";
import type { ConsoleHost } from "./options.ts";
import { automationPage, changeAutomation } from "./pages/automation.ts";
import { overviewPage } from "./pages/overview.ts";
import { reload, settingsPage } from "./pages/settings.ts";
import { signedInAlready, signedOut, signInForm } from "./pages/sign-in.ts";
import { stopTask, taskPage } from "./pages/task.ts";
import { tasksPage } from "./pages/tasks.ts";
import { usageCsv, usagePage } from "./pages/usage.ts";
import { waitingPage } from "./pages/waiting.ts";
import { endSession, findViewer, openSession, SESSION_MS } from "./sign-in.ts";
import { layout, type Notice, type Page, problemPage } from "./ui/layout.ts";
import { SCRIPT_HASH } from "./ui/script.ts";
import { ICON, STYLE } from "./ui/style.ts";
import { type Action, type Fields, rootOf, View } from "./view.ts";

const SESSION = "threadling_console";
/** How many bots on one host a browser can be signed in to. */
const MOST_SESSIONS = 16;
const FORM_BYTES = 16 * 1024;

const HEADERS = {
  "content-security-policy": `default-src 'none'; script-src '${SCRIPT_HASH}'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'`,
  "x-content-type-options": "nosniff",
  "x-robots-tag": "noindex",
  "cross-origin-resource-policy": "same-origin",
  // With `no-referrer`, browsers would also withhold the Origin header that each POST is checked by.
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};

const PAGES: Record<string, (view: View, query: Fields) => Promise<Page>> = {
  "/": overviewPage,
  "/tasks": tasksPage,
  "/task": taskPage,
  "/waiting": waitingPage,
  "/automation": automationPage,
  "/usage": usagePage,
  "/settings": settingsPage,
};

const ACTIONS: Record<string, Action> = { "/stop": stopTask, "/automation": changeAutomation, "/reload": reload };

/** Removes NUL characters, which PostgreSQL refuses in a query. */
const fieldsOf = (values: Record<string, unknown>): Fields =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [key, String(value).replaceAll("\0", "").trim()]));

const UNFINISHED =
  "That action has not reported back, so it may or may not have been done. Check before you repeat it.";

/** A browser keeps one set of cookies for all ports of a host, so the name has the port that the browser sees. */
const cookieName = (c: Context): string =>
  [SESSION, new URL(c.req.header("origin") ?? "").port].filter(Boolean).join("_");

/** The session tokens in the cookies of every port, since replicas share sessions. Another bot's token matches no row. */
const sessionsIn = (c: Context): string[] =>
  Object.entries(getCookie(c))
    .flatMap(([name, token]) => (name.startsWith(SESSION) ? token : []))
    .slice(-MOST_SESSIONS);

/** The console's page that sent a form, with its filters. */
function referringPage(c: Context, root: string): string | undefined {
  const referer = c.req.header("referer") ?? "";
  if (!URL.canParse(referer)) return undefined;
  const { pathname, search } = new URL(referer);
  return `${pathname}/`.startsWith(`${root}/`) ? pathname + search : undefined;
}

function withNotice(page: string, click: string): string {
  const url = new URL(page, "http://host");
  url.searchParams.set("notice", click);
  return url.pathname + url.search;
}

export function createApp(given: ConsoleHost): Route["handle"] {
  // Pages use the admin's `mask`, which also hides values from the environment. A spread copy would freeze the getters.
  const host: ConsoleHost = Object.create(given, { mask: { value: given.admin.mask } });
  const app = new Hono<{ Variables: { view: View } }>({ strict: false }).basePath("/console");
  const names = nameCache();
  const root = rootOf(host.deployment);
  const { publicUrl } = host.deployment.http;
  const publicOrigin = publicUrl && new URL(publicUrl).origin;
  const cookie = (c: Context) =>
    ({ path: root, httpOnly: true, sameSite: "Lax", secure: c.req.header("origin")?.startsWith("https:") }) as const;

  const show = (c: Context, page: Page, notice?: Notice): Response | Promise<Response> =>
    c.html(layout(page, { root, viewer: c.get("view")?.viewer, notice }), page.status);

  async function findView(c: Context): Promise<View | undefined> {
    const directory = new Directory(host, names);
    for (const session of sessionsIn(c)) {
      const viewer = await findViewer(host, "session", session);
      if (viewer && (await directory.isStillAdmin(viewer.person, viewer.place)))
        return new View(host, viewer, directory);
    }
    return undefined;
  }

  const showDeadLink = async (c: Context): Promise<Response> =>
    show(c, (await findView(c)) ? signedInAlready(root) : signedOut("link"));

  /** Never rejects: a failure is a notice too. */
  async function perform(act: Action, view: View, path: string, form: Fields): Promise<Notice & { back?: string }> {
    try {
      const { note, didNothing, back } = await act(view, form);
      host.log.info({ path, action: form.action, id: form.id, by: view.by, didNothing }, "An action in the console");
      return { text: host.mask(note), outcome: didNothing ? "nothing" : "done", back };
    } catch (error) {
      const why = host.mask(explain(error));
      if (error instanceof ThreadlingError) return { text: why, outcome: "failed" };
      host.log.error({ path, ...problemOf(error), problem: why }, "An action in the console failed");
      return { text: "That did not work. The bot's log has the cause.", outcome: "failed" };
    }
  }

  app.use(async (c, next) => {
    for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
    await next();
  });
  app.get("/style.css", (c) => c.body(STYLE, 200, { "content-type": "text/css; charset=utf-8" }));
  app.get("/icon.svg", (c) => c.body(ICON, 200, { "content-type": "image/svg+xml" }));

  app.post("*", async (c, next) => {
    const own = [publicOrigin, ...["http", "https"].map((scheme) => `${scheme}://${c.req.header("host")}`)];
    if (own.includes(c.req.header("origin") ?? "none")) return next();
    const why =
      "It did not come from the console's own pages. Behind a proxy, set PUBLIC_URL to the address in the browser.";
    return show(c, problemPage(403, "That request was refused", why));
  });
  app.post(
    "*",
    bodyLimit({
      maxSize: FORM_BYTES,
      onError: (c) => show(c, problemPage(413, "That form is too large", "Use the buttons on the console's pages.")),
    }),
  );
  const readForm = async (c: Context): Promise<Fields> =>
    fieldsOf(Object.fromEntries(new URLSearchParams(await c.req.text())));

  // Opening a link only shows a form, so that a link preview cannot use it up.
  app.get("/sign-in", async (c) => {
    const token = c.req.query("token") ?? "";
    return (await findViewer(host, "link", token)) ? show(c, signInForm(root, token)) : showDeadLink(c);
  });
  app.post("/sign-in", async (c) => {
    const form = await readForm(c);
    const session = await openSession(host, form.token ?? "", clickOf("/sign-in", form));
    if (!session) return showDeadLink(c);
    setCookie(c, cookieName(c), session, { ...cookie(c), maxAge: SESSION_MS / SECOND });
    return c.redirect(root, 303);
  });
  app.post("/sign-out", async (c) => {
    for (const session of sessionsIn(c)) await endSession(host, session);
    deleteCookie(c, cookieName(c), cookie(c));
    return c.redirect(root, 303);
  });

  app.use(async (c, next) => {
    const view = await findView(c);
    if (!view) return show(c, signedOut("session"));
    c.set("view", view);
    return next();
  });

  for (const [path, page] of Object.entries(PAGES)) {
    app.get(path, async (c) => {
      const { notice: click = "", ...query } = fieldsOf(c.req.query());
      const notice = /^[\da-f]{64}$/.test(click) ? await findResult<Notice>(host, click) : undefined;
      return show(c, await page(c.var.view, query), notice);
    });
  }
  app.get("/usage.csv", async (c) => {
    const { name, text } = await usageCsv(c.var.view, fieldsOf(c.req.query()));
    const headers = {
      "content-type": "text/csv; charset=utf-8",
      "content-disposition": `attachment; filename="${name}"`,
    };
    return c.body(text, 200, headers);
  });
  for (const [path, act] of Object.entries(ACTIONS)) {
    app.post(path, async (c) => {
      const form = await readForm(c);
      const click = clickOf(path, form);
      const result = await once(host, click, () => perform(act, c.var.view, c.req.path, form));
      const back = result && (referringPage(c, root) ?? result.back);
      if (back) return c.redirect(withNotice(back, click), 303);
      return show(c, problemPage(409, "That did not work", result?.text ?? UNFINISHED));
    });
  }

  app.notFound((c) => show(c, problemPage(404, "There is no such page", "Choose one from the menu.")));
  app.onError((error, c) => {
    const why = host.mask(explain(error));
    if (error instanceof ThreadlingError) return show(c, problemPage(409, "That did not work", why));
    host.log.error({ path: c.req.path, ...problemOf(error), problem: why }, "A console page failed");
    return show(c, problemPage(503, "This page could not be made", "Try again. The bot's log has the cause."));
  });
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}
