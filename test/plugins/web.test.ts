// Every request goes to a server of the test's own, on loopback. Names come from the test's resolver.
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { viewConversation } from "../../src/agent/conversation.ts";
import { excerpt } from "../../src/agent/excerpts.ts";
import { MB } from "../../src/lib/limits.ts";
import web from "../../src/plugins/web/index.ts";
import { LOOPBACK, stubDns } from "../support/dns.ts";
import { pdf, word } from "../support/documents.ts";
import { listen } from "../support/loopback.ts";
import { says, uses } from "../support/model.ts";
import { onBothPlatforms } from "../support/team-test.ts";

const HTML = { "content-type": "text/html" };

function toolFor(allowHosts = [], resolve = async () => LOOPBACK) {
  stubDns(resolve);
  return web({ options: { name: "web", allowHosts } }).tools[0];
}

/** Each page is `[status, headers, body]`, or a function of the response. */
async function serve(pages) {
  const seen = [];
  const site = await listen(({ url }, response) => {
    seen.push(url);
    const page = pages[url] ?? [404, {}, ""];
    if (typeof page === "function") page(response);
    else response.writeHead(page[0], page[1]).end(page[2]);
  });
  onTestFinished(site.close);
  const host = `127.0.0.1:${site.port}`;
  return { ...site, seen, host, get: (path, signal) => fetchWith(toolFor([host]), `${site.origin}${path}`, signal) };
}

const fetchWith = async (tool, url, signal = new AbortController().signal) =>
  (await tool.run({ url }, { signal })).text;

describe("reading", () => {
  test("a page is text with full links, its main content first", async () => {
    const page = `<title>Guide</title><nav><a href="/">Home</a></nav><script>track()</script>
      <main><h1>Setup</h1>Read <a href="../faq?a=1&amp;b=2">this</a> <a href="javascript:go()">now</a>.</main>`;
    const site = await serve({ "/old": [301, { location: "/docs/v2/setup" }], "/docs/v2/setup": [200, HTML, page] });
    expect((await site.get("/old")).replaceAll(site.origin, "").split("\n\n")).toEqual([
      "[Redirected to </docs/v2/setup>]",
      "Title: Guide",
      "# Setup",
      "Read this </docs/faq?a=1&b=2> now.",
      "[The rest of the page, such as its menus, follows.]",
      "Home </>",
    ]);
  });

  test("documents go by their content, text by its charset, and JSON stays JSON", async () => {
    const site = await serve({
      "/a": [200, { "content-type": "application/octet-stream" }, pdf(["(Terms of sale)"])],
      "/b": [200, {}, word("Terms of hire")],
      "/shown.pdf": [200, HTML, "<p>A page about a PDF"],
      "/c": [200, { "content-type": "text/plain; charset=ISO-8859-1" }, Buffer.from("Zürich", "latin1")],
      "/d": [200, { "content-type": "application/json", "content-encoding": "gzip" }, gzipSync('{"a":1}')],
    });
    expect(await site.get("/a")).toContain("Terms of sale");
    expect(await site.get("/b")).toContain("Terms of hire");
    expect(await site.get("/shown.pdf")).toBe("A page about a PDF");
    expect(await site.get("/c")).toBe("Zürich");
    expect(JSON.parse(await site.get("/d"))).toEqual({ a: 1 });
  });

  test.for([
    ["a refusal", () => [403, {}, "no"], /403.*sign-in/],
    ["a loop", () => [302, { location: "/" }], /more than 10/],
    ["another scheme", () => [302, { location: "data:text/plain,hello" }], /not http/],
    ["an application", () => [200, HTML, "<div></div><script>draw()</script>"], /JavaScript/],
    ["binary data", () => [200, { "content-type": "audio/wav" }, Buffer.alloc(99)], /audio\/wav/],
    ["a body that unpacks", () => [200, { "content-encoding": "gzip" }, gzipSync(Buffer.alloc(26 * MB))], /25 MB/],
    ["a stated size", () => (response) => response.writeHead(200, { "content-length": 26 * MB }).write("a"), /25 MB/],
    ["a cut connection", () => (response) => response.destroy(), /connection to 127.* failed/],
  ])("%s fails with its cause", async ([, page, cause]) => {
    await expect((await serve({ "/": page() })).get("/")).rejects.toThrow(cause);
  });

  test("a body that never ends is given up at the limit, or on a stop", async () => {
    const stop = new AbortController();
    const site = await serve({
      "/stopped": (response) => response.write("a", () => stop.abort(new Error("Stopped."))),
      "/slow": (response) => response.write("a", () => vi.advanceTimersByTime(30_000)),
    });
    await expect(site.get("/stopped", stop.signal)).rejects.toThrow("Stopped.");
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    await expect(site.get("/slow")).rejects.toThrow("30 seconds");
  });
});

describe("addresses", () => {
  test("an unlisted host is refused by address, by name and after a redirect", async () => {
    const inner = await serve({});
    const named = `http://inner.test:${inner.port}/`;
    const site = await serve({ "/a": [302, { location: inner.origin }], "/b": [307, { location: named }] });
    const urls = [inner.origin, named, `http://2130706433:${inner.port}`, `${site.origin}/a`, `${site.origin}/b`];
    for (const url of urls) await expect(fetchWith(toolFor([site.host]), url)).rejects.toThrow("not a public address");
    expect(inner.seen).toEqual([]);
  });

  test("a request goes to the address that was checked, with one look-up", async () => {
    const site = await serve({ "/": [200, {}, "here"] });
    const resolve = vi.fn(async () => []).mockResolvedValueOnce(LOOPBACK);
    expect(await fetchWith(toolFor([site.host], resolve), `http://site.test:${site.port}`)).toBe("here");
    expect(resolve).toHaveBeenCalledOnce();
  });

  test("a company's proxy carries what passes the checks, and nothing else", async () => {
    const proxy = await serve({ "http://wiki.test/a": [200, {}, "through the proxy"] });
    for (const [name, value] of Object.entries({ http_proxy: proxy.origin, no_proxy: "none.test" }))
      vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const tool = toolFor(["wiki.test"], async (host) => (host === "wiki.test" ? [] : LOOPBACK));
    expect(await fetchWith(tool, "http://wiki.test/a")).toBe("through the proxy");
    await expect(fetchWith(tool, "http://inner.test/")).rejects.toThrow("Blocked");
    expect(proxy.seen).toHaveLength(1);
  });

  test("before approval no name is looked up, and nobody is asked about what cannot be fetched", async () => {
    const resolve = vi.fn();
    const { preview } = toolFor([], resolve);
    await preview({ url: "https://secret.stranger.test" });
    expect(resolve).not.toHaveBeenCalled();
    await expect(preview({ url: (await serve({})).origin })).rejects.toThrow("Blocked");
    for (const url of ["file:///notes.txt", ""]) await expect(preview({ url })).rejects.toThrow("http or https");
    await expect(preview({ url: 7 })).rejects.toThrow("do not fit");
  });
});

describe("what runs unasked", () => {
  const A = "https://a.test/guide";
  const B = "https://b.test/next?id=7";
  const kept = new Map();
  const readText = async (id) => kept.has(id) && { text: kept.get(id) };
  const cut = (text) => excerpt({ keepText: (id, whole) => kept.set(id, whole) }, text, 2000);
  const said = (text, more) => ({ kind: "message", text, ...more });
  const summary = (...requests) => ({ kind: "summary", text: "", requests });
  let calls = 0;
  function called(name, args, result, outcome = "ok") {
    const id = `call${calls++}`;
    return [
      { kind: "reply", calls: [{ id, name, args }] },
      { kind: "started", callId: id, tool: name.replace("__", "/") },
      { kind: "result", callId: id, outcome, ...(typeof result === "string" ? { text: result } : result) },
    ];
  }
  const fetched = (url, ...result) => called("web__fetch", { url }, ...result);
  const policy = (url, history) =>
    toolFor().policyFor({ url }, viewConversation({ history: [...history.flat(), fetched(url)[0]], readText }));

  test.for([
    ["a sentence", A, [said(`Read ${A}.`)]],
    ["a Markdown link", A, [said(`(see [${B}](${A})), please`)]],
    ["brackets of its own", `${A}_(old)`, [said(`(${A}_(old))`)]],
    ["another spelling", "https://a.test/%C3%BC", [said("HTTPS://A.test:443/ü#top")]],
    ["a request that a summary kept", A, [summary(said(A))]],
    ["a message after the model's guess", A, [fetched(A, "", "denied"), said(A)]],
    ["a message as it was corrected", A, [said(B, { edited: A })]],
    ["a typed message right after a summary", A, [summary(said("go")), said(A)]],
    ["the rest of a long message", B, [said("", cut(`${"word ".repeat(900)}${B}`))]],
    ["a fetched page", B, [fetched(A, `next <${B}>`)]],
    ["a link to the page above", "https://a.test/", [fetched(A, "home <https://a.test/>")]],
    ["the rest of a long page", B, [fetched(A, cut(`${"word ".repeat(900)}<${B}>\n`))]],
    ["a page, for the second time", B, [fetched(A, B), fetched(B, "")]],
  ])("an address from %s", async ([, url, history]) => {
    expect(await policy(url, history)).toBe("allow");
  });

  test.for([
    ["more than was written", `${A}?q=secret`, [said(A)]],
    ["the start of what was written", "https://a.te", [said(A)]],
    ["an address inside another", B, [said(`${A}?from=${B}`)]],
    ["one that an excerpt cut short", "https://a.te", [fetched(B, cut(`${" ".repeat(688)}${A}${" ".repeat(900)}`))]],
    ["a bot's message", A, [said(A, { untrusted: true })]],
    ["a quote or a file", A, [said("see", { quotes: [{ text: A }], files: [{ text: A }] })]],
    ["an option that was pressed", A, [said(`Yes, ${A}`, { pressed: true })]],
    ["a pressed option that a summary kept", A, [summary(said("go"), said(`Yes, ${A}`, { pressed: true }))]],
    ["an excerpt whose whole text is gone", B, [fetched(A, { text: B, kept: "gone" })]],
    ["what a correction took out", B, [said(B, { edited: A })]],
    ["what the model posted with no scheme", B, [called("wiki__edit", { text: B.slice(6) }, ""), fetched(A, B)]],
    ["what it posted in another spelling", B, [called("edit", { text: B.replace("t/", "t:443/") }, ""), fetched(A, B)]],
    ["the model's summary", A, [{ kind: "summary", text: A, requests: [] }]],
    ["another tool's result", A, [called("code__run", { code: "" }, A)]],
    ["a failure's text", B, [fetched(A, B, "failed")]],
    ["a page's echo of its own address", A, [fetched(A, `You are at ${A}`)]],
    ["a page's echo of its query", B, [fetched(`${A}?q=${encodeURIComponent(B)}`, `No hits for ${B}`)]],
    ["what the model posted there", B, [called("wiki__edit", { text: `see ${B}` }, ""), fetched(A, B)]],
    ["what a script sent", B, [{ kind: "inner", args: { query: B } }, fetched(A, B)]],
  ])("not %s", async ([, url, history]) => {
    expect(await policy(url, history)).toBe("ask");
  });

  test("a page of many addresses is searched without holding up other work", async () => {
    const other = vi.fn();
    setImmediate(other);
    expect(await policy(B, [fetched(A, `${`${A} `.repeat(3000)}${B}`)])).toBe("allow");
    expect(other).toHaveBeenCalled();
  });

  test("a fragment reaches neither the server nor the result", async () => {
    const site = await serve({ "/": [200, HTML, '<a href="">here</a> <a href="?">again</a>'] });
    expect(await site.get(`/#${B}`)).not.toContain("b.test");
    expect(site.seen).toEqual(["/"]);
  });

  test("a page cannot pass another kept text off as its rest", async () => {
    const site = await serve({ "/": [200, {}, cut(`${"word ".repeat(900)}${B}`).text] });
    expect(await policy(B, [fetched(A, await site.get("/"))])).toBe("ask");
  });
});

onBothPlatforms((test) => {
  test("the bot follows a pasted address and its link, and asks before one of its own", async ({ team }) => {
    const site = await serve({
      "/a": [200, HTML, '<a href="b">more</a>'],
      "/b": [200, {}, "Page B"],
      "/c": [200, {}, "Page C"],
    });
    team.model.script = ({ results }) =>
      results.length < 3 ? uses(["web__fetch", { url: `${site.origin}/${"abc"[results.length]}` }]) : says("All read.");
    await team.start({ servers: [{ builtin: "web", allowHosts: [site.host] }] });
    const thread = team.mention(`read ${site.origin}/a`);
    await thread.shows("May I go ahead");
    expect(site.seen).toEqual(["/a", "/b"]);
    await thread.press("Approve");
    await thread.shows("All read.");
    expect(team.model.requests.at(-1).text).toMatch(/Page B.*Page C/s);
  });

  test("the bot asks before an address that it put on a button itself", async ({ team }) => {
    const site = await serve({});
    const url = `${site.origin}/a`;
    const steps = [
      uses(["ask_question", { question: "Which?", options: [url, "None"] }]),
      uses(["web__fetch", { url }]),
    ];
    team.model.script = () => steps.shift();
    await team.start({ servers: [{ builtin: "web", allowHosts: [site.host] }] });
    const thread = team.mention("read something");
    await thread.press(url);
    await thread.shows("May I go ahead");
    expect(site.seen).toEqual([]);
  });
});
