import { describe } from "vitest";
import { idleHost } from "../../src/cli/idle-plugins.ts";
import { createLink, OPERATOR } from "../../src/plugins/console/sign-in.ts";
import { freshDatabase, needPostgres } from "../support/postgres.ts";
import { inStore, teamTest } from "../support/team-test.ts";
import { followRequests, PRICED } from "./console-harness.ts";

export const PAGES = ["", "/tasks", "/waiting", "/automation", "/usage", "/usage.csv", "/settings"];

export const post = (url, path, form, headers = {}) =>
  fetch(`${url}/console${path}`, {
    method: "POST",
    body: new URLSearchParams(form),
    redirect: "manual",
    headers: { origin: url, ...headers },
  });
export const tokenIn = (link) => /token=([\w.]+)/.exec(link)[1];
export const newLink = (team, viewer = OPERATOR) =>
  inStore(team, (db) => createLink(idleHost(team.settings, db, "console"), viewer));

export async function signIn(team, link?, url = team.url) {
  const response = await post(url, "/sign-in", { token: tokenIn(link ?? (await newLink(team))) });
  const [setCookie = ""] = response.headers.getSetCookie();
  const cookie = setCookie.split(";")[0];
  const get = (path, at = url) => fetch(`${at}/console${path}`, { headers: { cookie } });
  const text = async (path, at = url) => (await get(path, at)).text();

  /** The ids of all tasks that a filter finds, through every further page. */
  async function found(filter = {}) {
    const ids = [];
    for (let path = `/tasks?${new URLSearchParams(filter)}`; path; ) {
      const page = await text(path);
      ids.push(...[...page.matchAll(/task\?id=(\w+)/g)].map(([, id]) => id));
      path = /class="button" href="\/console([^"]*before=[^"]*)"/.exec(page)?.[1].replaceAll("&amp;", "&");
    }
    return ids;
  }
  async function everything() {
    const paths = [...PAGES, ...(await found()).map((id) => `/task?id=${id}`)];
    return (await Promise.all(paths.map((path) => text(path)))).join("\n");
  }
  return {
    setCookie,
    cookie,
    get,
    text,
    found,
    everything,
    post: (path, form, headers?) => post(url, path, form, { cookie, ...headers }),
  };
}

export const onSlack = teamTest("slack");

/** Each test gets `bot`: a visitor of a running bot that has prices, and whose model follows requests. */
export const onBothStores = (define) =>
  describe.each(["sqlite", "postgres"])("on %s", (engine) => {
    const test = onSlack.extend({
      // Set up after the team, and so undone before it.
      bot: async ({ team, skip }, use) => {
        if (engine === "postgres") needPostgres({ skip });
        const database = engine === "postgres" ? await freshDatabase() : undefined;
        if (database) team.env.DATABASE_URL = database.url;
        followRequests(team);
        await team.start(PRICED);
        await use(await signIn(team));
        await Promise.all([team.stop(), team.killAll()]);
        await database?.drop();
      },
    });

    define(test, engine);
  });
