import dns from "node:dns/promises";
import { syncBuiltinESMExports } from "node:module";
import { onTestFinished, vi } from "vitest";

export const LOOPBACK = [{ address: "127.0.0.1", family: 4 }];

/** Until the test ends, the address filter gets its DNS answers from `resolve`. Returns the spy. */
export function stubDns(resolve) {
  const lookup = vi.spyOn(dns, "lookup").mockImplementation(resolve);
  syncBuiltinESMExports();
  onTestFinished(() => {
    lookup.mockRestore();
    syncBuiltinESMExports();
  });
  return lookup;
}
