import { expect, test } from "vitest";
import { fuzz } from "./fuzz.ts";

const SEED = 1;
const COUNT = 10;

test(`every parser is linear on hostile text (npm run fuzz -- --seed ${SEED} --count ${COUNT})`, async () => {
  expect((await fuzz(SEED, COUNT)).failures).toEqual([]);
}, 240_000);
