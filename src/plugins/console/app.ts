// The console's routes, and the guards in front of them. It is loaded by the first request.
import { getRequestListener } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { explain, problemOf, ThreadlingError } from "../../lib/errors.ts";
import { SECOND } from "../../lib/limits.ts";
import { clip } from "../../lib/text.ts";
import type { Route } from "../../port/index.ts";
import { Directory, nameCache } from "./directory.ts";
import type { ConsoleHost } from "./options.ts";
import { automationPage, changeAutomation } from "./pages/automation.ts";
import { overviewPage } from "./pages/overview.ts";
import { reload, settingsPage } from "./pages/settings.ts";
import { signedOut, signInForm } from "./pages/sign-in.ts";
import { stopTask, taskPage } from "./pages/task.ts";
import { tasksPage } from "./pages/tasks.ts";
import { usageCsv, usagePage } from "./pages/usage.ts";
import { waitingPage } from "./pages/waiting.ts";
import { endSession, findViewer, openSession, SESSION_MS } from "./sign-in.ts";
import { layout, type Page, problemPage } from "./ui/layout.ts";
import { ICON, STYLE } from "./ui/style.ts";
import { type Action, type Fields, rootOf, View } from "./view.ts";

const SESSION = "threadling_console";
/** Carries what an action did to the page that follows it. */
const NOTE = "threadling_note";
const FORM_BYTES = 16 * 1024;

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
  "x-robots-tag": "noindex",
  "cross-origin-resource-policy": "same-origin",
  // With `no-referrer`, a browser would not tell a form's origin either.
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

/** PostgreSQL takes no NUL, and nothing that is stored has one. */
const fieldsOf = (values: Record<string, unknown>): Fields =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [key, String(value).replaceAll("\0", "").trim()]));

export function createApp(host: ConsoleHost): Route["handle"] {
  const app = new Hono<{ Variables: { view: View } }>({ strict: false }).basePath("/console");
  const names = nameCache();
  const root = rootOf(host.deployment);
  const { publicUrl } = host.deployment.http;
  const publicOrigin = publicUrl && new URL(publicUrl).origin;
  const cookie = (c: Context) =>
    ({ path: root, httpOnly: true, sameSite: "Lax", secure: c.req.header("origin")?.startsWith("https:") }) as const;

  function show(c: Context, page: Page): Response | Promise<Response> {
    const note = getCookie(c, NOTE) && deleteCookie(c, NOTE, { path: root });
    return c.html(layout(page, { root, viewer: c.get("view")?.viewer, note }), page.status);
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
    return show(c, (await findViewer(host, "link", token)) ? signInForm(root, token) : signedOut("link"));
  });
  app.post("/sign-in", async (c) => {
    const session = await openSession(host, (await readForm(c)).token ?? "");
    if (!session) return show(c, signedOut("link"));
    setCookie(c, SESSION, session, { ...cookie(c), maxAge: SESSION_MS / SECOND });
    return c.redirect(root, 303);
  });
  app.post("/sign-out", async (c) => {
    await endSession(host, deleteCookie(c, SESSION, cookie(c)));
    return c.redirect(root, 303);
  });

  app.use(async (c, next) => {
    const viewer = await findViewer(host, "session", getCookie(c, SESSION));
    const directory = new Directory(host, names);
    if (!viewer || !(await directory.isStillAdmin(viewer.person, viewer.place))) return show(c, signedOut("session"));
    c.set("view", new View(host, viewer, directory));
    return next();
  });

  for (const [path, page] of Object.entries(PAGES)) {
    app.get(path, async (c) => show(c, await page(c.var.view, fieldsOf(c.req.query()))));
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
      const { view } = c.var;
      const form = await readForm(c);
      const { note, back } = await act(view, form);
      host.log.info({ path: c.req.path, action: form.action, id: form.id, by: view.by }, "An action in the console");
      setCookie(c, NOTE, clip(note, 300), { ...cookie(c), maxAge: 10 });
      return c.redirect(back, 303);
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
