import { once } from "node:events";
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { Filter } from "../../src/plugins/browser/proxy.ts";
import { listen } from "../support/loopback.ts";

const answer = (...addresses) => addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
/** Only decides: this filter never listens, and no connection is made. */
const decide = (host, allowHosts = [], resolved = []) =>
  new Filter(allowHosts, async () => answer(...resolved)).addressesOf(host, 80).then(
    (found) => found.map(({ address }) => address).join(" "),
    (error) => error.code,
  );

test.each(
  `0.0.0.0 127.0.0.1 127.9.9.9 2130706433 0x7f.1 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 192.0.0.8
  198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 [::] [::1] [fe80::1] [fd00::1] [fec0::1] [ff02::1] [::ffff:10.0.0.1]
  [::7f00:1] [64:ff9b::a00:1] [2002:a00:1::] [2001::1]`.split(/\s+/),
)("%s is refused", async (host) => {
  expect(await decide(host)).toBe("blocked-address");
});

test("public addresses pass, and a name keeps only those", async () => {
  expect(await decide("93.184.215.14")).toBe("93.184.215.14");
  expect(await decide("[2606:4700::1]")).toBe("2606:4700::1");
  expect(await decide("a.test", [], ["10.0.0.1", "93.184.215.14"])).toBe("93.184.215.14");
  expect(await decide("a.test", [], ["10.0.0.1"])).toBe("blocked-address");
  expect(await decide("a.test")).toBe("unknown-host");
});

test("allowHosts takes a host or a host and port, however it is spelled", async () => {
  expect(await decide("wiki.test.", ["Wiki.Test"], ["10.0.0.1"])).toBe("10.0.0.1");
  expect(await decide("wiki.test", ["wiki.test:80"], ["10.0.0.1"])).toBe("10.0.0.1");
  expect(await decide("wiki.test", ["10.0.0.1"], ["10.0.0.1"])).toBe("10.0.0.1");
  expect(await decide("wiki.test", ["wiki.test:81", "test"], ["10.0.0.1"])).toBe("blocked-address");
  for (const entry of ["::1", "[::1]", "[0:0::1]:80"]) expect(await decide("[::1]", [entry])).toBe("::1");
});

test("a request goes to the address that was checked, with one look-up", async () => {
  const site = await listen((request, response) => response.end(request.headers.host));
  let lookups = 0;
  const filter = new Filter(["site.test"], async () => (lookups++ ? [] : answer("127.0.0.1")));
  onTestFinished(() => Promise.all([site.close(), filter.close()]));
  const host = `site.test:${site.port}`;
  const [response] = await once(get(await filter.listen(), { path: `http://${host}/`, headers: { host } }), "response");
  expect(await text(response)).toBe(host);
  expect(lookups).toBe(1);
});
