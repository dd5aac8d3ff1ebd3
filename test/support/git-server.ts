import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { listen } from "./loopback.ts";

/** Serves a repository of these files at `url`, through git's own HTTP backend. */
export async function serveRepository(folder, files) {
  const root = join(folder, "app.git");
  mkdirSync(root);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(root, name), text);
  const env = { PATH: process.env.PATH, HOME: folder };
  const commit = "git init -qb main && git add . && git -c user.name=t -c user.email=t@example.com commit -qm First";
  execFileSync("sh", ["-c", commit], { cwd: root, env });
  const site = await listen(({ url, method, headers }, response, input) => {
    const { pathname, search } = new URL(url, "http://git");
    const request = {
      GIT_PROJECT_ROOT: folder,
      GIT_HTTP_EXPORT_ALL: "1",
      REQUEST_METHOD: method,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: headers["content-type"],
    };
    const { stdout } = spawnSync("git", ["http-backend"], { input, env: { ...env, ...request } });
    const cut = stdout.indexOf("\r\n\r\n");
    const fields = String(stdout.subarray(0, cut)).split("\r\n");
    const { Status = "200", ...rest } = Object.fromEntries(fields.map((field) => field.split(": ")));
    response.writeHead(Number.parseInt(Status, 10), rest).end(stdout.subarray(cut + 4));
  });
  onTestFinished(site.close);
  return { url: `${site.origin}/app.git`, port: site.port };
}
