import { expect, test } from "vitest";
import { maskWords } from "../../src/bot/host/admin/settings.ts";

test("a short value is masked in any brackets, and the mask itself is left alone", () => {
  expect(maskWords("bad keys [hunter2] (hunter2) hunter22", ["hunter2", "secret"])).toBe(
    "bad keys [[secret]] ([secret]) hunter22",
  );
});
