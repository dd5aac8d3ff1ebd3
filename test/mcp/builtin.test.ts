import { execFileSync } from "node:child_process";
import { createSocket } from "node:dgram";
import { existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { channelWorkspace } from "../../src/store/place.ts";
import { LOOPBACK, stubDns } from "../support/dns.ts";
import { listen } from "../support/loopback.ts";
import { testWith } from "../support/programs.ts";
import { until } from "../support/until.ts";
import { builtin } from "./open.ts";
import { isRunning, scopeOf, start, tempDir } from "./rig.ts";

const files = builtin("files");
const browser = (more) => builtin("browser", { scope: "thread", allowHosts: [], ...more });
const withChromium = testWith("chromium", "chromium-browser", "google-chrome");

test("files: relative paths stay in the channel's workspace, and nothing asks", async () => {
  const { run, tools, dataDir } = await start([files]);
  expect(new Set((await tools.tools(scopeOf())).tools.map((tool) => tool.policy))).toEqual(new Set(["allow"]));
  await run("files__write_file", { path: "haiku.txt", content: "snow" });
  const path = join(channelWorkspace(dataDir, scopeOf().place), "haiku.txt");
  expect(readFileSync(path, "utf8")).toBe("snow");
  expect(await run("files__read_text_file", { path: "haiku.txt" })).toEqual({ outcome: "ok", text: "snow" });
  const scope = scopeOf({ channel: "C2" });
  for (const tried of ["haiku.txt", path, "../slack-C1/haiku.txt"]) {
    expect((await run("files__read_text_file", { path: tried }, { scope })).outcome).toBe("failed");
  }
  writeFileSync(path.replace("txt", "png"), Buffer.alloc(300, 1));
  expect((await run("files__read_media_file", { path: "haiku.png" })).text).toBe(
    "[File image-1.png: image/png, 300 bytes]",
  );
});

test("browser: without one, the rest works and the problem says how to get one", async () => {
  vi.stubEnv("PATH", tempDir());
  onTestFinished(() => vi.unstubAllEnvs());
  const wrong = browser({ name: "wrong", executablePath: "/no/such/chromium" });
  const { tools, names } = await start([files, wrong, ...(process.platform === "linux" ? [browser()] : [])]);
  expect(await names()).toContain("files__write_file");
  const [, given, found] = await tools.check();
  expect(given).toMatchObject({ status: "fault", detail: "There is no program at /no/such/chromium." });
  if (found) expect(found.status).toBe("warning");
  expect(String((await tools.tools(scopeOf())).problems.at(-1))).toContain("Install Chromium");
});

test("browser: its tools are one group, its actions are outward, and listing them starts no process", async () => {
  const { tools } = await start([files, browser({ executablePath: "false" })], { ready: false });
  const kit = await tools.tools(scopeOf());
  const listed = kit.tools.filter(({ id }) => id.startsWith("browser/"));
  expect(new Set(listed.map(({ group }) => group.name))).toEqual(new Set(["browser"]));
  expect(Object.fromEntries(listed.map(({ id, outward }) => [id, outward]))).toMatchObject({
    "browser/browser_navigate": true,
    "browser/browser_type": true,
    "browser/browser_snapshot": false,
  });
  expect(kit.problems).toEqual([]);
  expect(descendantsOf(process.pid)).toEqual([]);
});

const FILES_PAGE = `<a id="get" href="/report">Get</a>
  <input type="file" onchange="this.files[0].text().then((text) => document.body.append(this.files[0].name + ' holds ' + text))">`;

/** A site that the browser may visit as `site.test`, and one on another port that it may not. */
async function sites(executablePath) {
  const hits = [];
  const inner = await listen((request, response) => response.end(`inner ${hits.push(request.url)}`));
  inner.server.on("connection", () => hits.push("connection"));
  const site = await listen(({ url, headers }, response) => {
    if (url === "/redirect") return response.writeHead(302, { location: inner.origin }).end();
    if (url === "/report")
      return response.writeHead(200, { "content-disposition": "attachment; filename=a.csv" }).end("1,2");
    response.writeHead(200, { "content-type": "text/html", "set-cookie": "seen=1" });
    if (url === "/files") return response.end(FILES_PAGE);
    if (url === "/next") return response.end("<h1>Second page</h1>");
    if (url !== "/embeds") return response.end(`<h1>cookie ${headers.cookie}</h1><a href="/next">Next</a>`);
    response.end(`<iframe src="http://localhost:${inner.port}/"></iframe><script>
      const socket = new Promise((done) => { new WebSocket("ws://127.0.0.1:${inner.port}/").onclose = done; });
      const tries = ["${inner.origin}", "https://inner.test:${inner.port}"].map((url) => fetch(url, { mode: "no-cors" }));
      const peer = new RTCPeerConnection({ iceServers: [
        { urls: "stun:127.0.0.1:${inner.port}" },
        { urls: "turn:127.0.0.1:${inner.port}?transport=tcp", username: "u", credential: "p" },
      ] });
      // On a machine with only loopback, WebRTC has no interface to send from, and gathers for ever.
      const ice = navigator.onLine && new Promise((done) => { peer.onicecandidate = ({ candidate }) => candidate || done(); });
      peer.createDataChannel("x");
      peer.setLocalDescription();
      Promise.allSettled([socket, ice, ...tries]).then(() => document.body.append("all tried"));
    </script>`);
  });
  const udp = createSocket("udp4", () => hits.push("datagram")).bind(inner.port, "127.0.0.1");
  onTestFinished(() => Promise.all([inner.close(), site.close(), udp.close()]));
  // No name but the test's own resolves, so nothing is forwarded off this machine.
  const strangers = [];
  const lookup = stubDns(async (host) => {
    if (/\.test$|^localhost$/.test(host)) return LOOPBACK;
    strangers.push(host);
    return [];
  });
  const rig = await start([browser({ executablePath, allowHosts: [`site.test:${site.port}`] })]);
  return { ...rig, origin: `http://site.test:${site.port}`, inner, hits, strangers, lookup };
}

withChromium(
  "browser: each thread has its own, actions return the page, and stop ends them",
  async (chromium) => {
    const { run, find, tools, origin, strangers, dataDir } = await sites(chromium);
    const policies = Object.fromEntries((await tools.tools(scopeOf())).tools.map((tool) => [tool.id, tool.policy]));
    expect(policies).toMatchObject({
      "browser/browser_snapshot": "allow",
      "browser/browser_navigate": "ask",
      "browser/browser_file_upload": "ask",
      "browser/browser_evaluate": "deny",
      "browser/browser_run_code_unsafe": "deny",
    });
    expect((await find("browser__browser_click")).grant).toBe("browser/*");

    await run("browser__browser_navigate", { url: origin });
    const page = (await run("browser__browser_navigate", { url: origin })).text;
    expect(page).toContain('heading "cookie seen=1"');
    const target = /link "Next" \[ref=(\w+)\]/.exec(page)[1];
    expect((await run("browser__browser_click", { target })).text).toContain('heading "Second page"');
    const shot = await run("browser__browser_take_screenshot", { filename: "notes.png" });
    expect(shot.files).toMatchObject([{ type: "image/png" }]);
    expect(existsSync(join(channelWorkspace(dataDir, scopeOf().place), "notes.png"))).toBe(false);
    const other = await run("browser__browser_navigate", { url: origin }, { scope: scopeOf({ thread: "2" }) });
    expect(other.text).toContain("cookie undefined");
    expect(strangers).toEqual([]);

    const browsers = descendantsOf(process.pid);
    expect(browsers.length).toBeGreaterThan(4);
    await tools.stop();
    await until("every process to end", () => !browsers.some(isRunning));
  },
  120_000,
);

withChromium(
  "browser: it reaches no other local address and no file, however it is led there",
  async (chromium) => {
    const { run, find, origin, inner, hits, strangers, lookup } = await sites(chromium);
    const { preview } = await find("browser__browser_navigate");
    await expect(preview({ url: inner.origin })).rejects.toThrow("Blocked:");
    expect(await preview({ url: `http://inner.test:${inner.port}` })).toBeUndefined();
    expect(lookup).not.toHaveBeenCalled();
    const file = join(tempDir(), "private.txt");
    writeFileSync(file, "private words");
    const direct = [inner.origin, `inner.test:${inner.port}`, `file://${file}`, `view-source:file://${file}`];
    for (const url of [...direct, `${origin}/redirect`]) {
      expect((await run("browser__browser_navigate", { url })).text).toContain("Blocked:");
    }
    expect((await run("browser__browser_tabs", { action: "new", url: `file://${file}` })).text).toContain("Blocked:");
    for (const isolatedContext of [undefined, "another"]) {
      await run("browser__browser_tabs", { action: "new", url: `${origin}/embeds`, isolatedContext });
      await until("the page to try all", async () =>
        (await run("browser__browser_snapshot")).text.includes("all tried"),
      );
    }
    const dropped = await run("browser__browser_drop", { target: "body", paths: [file] });
    expect(dropped.text).toContain("leads outside the workspace");
    expect(hits).toEqual([]);
    expect(strangers).toEqual([]);
  },
  120_000,
);

withChromium(
  "browser: downloads and uploads go through the workspace, and follow no link out of it",
  async (chromium) => {
    const { run, origin } = await sites(chromium);
    const { workspace, threadWorkspace } = scopeOf();
    await run("browser__browser_navigate", { url: `${origin}/files` });
    async function download() {
      const clicked = (await run("browser__browser_click", { target: "#get" })).text;
      const ended = async () =>
        /.*Downloaded file.*/s.exec(clicked + (await run("browser__browser_snapshot")).text)?.[0];
      return until("the download", ended);
    }
    const [, path] = /Downloaded file a.csv to "(.*)"/.exec(await download());
    const saved = join(workspace, path);
    expect([saved, readFileSync(saved, "utf8")]).toEqual([join(threadWorkspace, "browser", "a.csv"), "1,2"]);
    await run("browser__browser_click", { target: "input" });
    await run("browser__browser_file_upload", { paths: [path] });
    await until("the upload", async () => (await run("browser__browser_snapshot")).text.includes("a.csv holds 1,2"));

    const outside = join(tempDir(), "private.txt");
    writeFileSync(outside, "private words");
    rmSync(saved);
    for (const link of [saved, saved.replace("a.csv", "a-1.csv")]) symlinkSync(outside, link);
    const [, again] = /Downloaded file a.csv to "(.*)"/.exec(await download());
    expect(readFileSync(join(workspace, again), "utf8")).toBe("1,2");
    expect(readFileSync(outside, "utf8")).toBe("private words");
    expect((await run("browser__browser_file_upload", { paths: [path] })).text).toContain("leads outside");
  },
  120_000,
);

function descendantsOf(parent) {
  const rows = execFileSync("ps", ["-e", "-o", "pid=,ppid=,comm="], { encoding: "utf8" }).trim().split("\n");
  const processes = rows.map((row) => row.trim().split(/\s+/)).filter(([, , name]) => name !== "ps");
  const below = (pid) => processes.filter((row) => row[1] === pid).flatMap(([child]) => [child, ...below(child)]);
  return below(String(parent)).map(Number);
}
