import { expect, test } from "vitest";
import { approvalGate } from "../../src/bot/waits/approval.ts";
import { defaultAccess } from "../../src/config/settings.ts";

const starter = { id: "U1", name: "member", standing: "member", groups: [] };

test("neither an approval nor a grant lets a call run whose rule denies it", async () => {
  const authority = { task: { starter, speakers: ["U1"] }, place: {}, access: defaultAccess(), rules: [] };
  const gate = approvalGate(authority, { isGranted: () => true, scope: { person: starter } });
  const verdictUnder = (policy) => gate({ id: "ops/drop" }, { match: "ops/drop", policy }, [starter]);
  expect(await verdictUnder("ask")).toBe("run");
  expect(await verdictUnder("deny")).not.toBe("run");
});
