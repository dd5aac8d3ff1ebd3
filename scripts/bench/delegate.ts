// Eight parts of a research task: in sub-tasks, beside one part alone and beside the parent doing all the work itself.
import { says, uses } from "../../test/support/model.ts";
import { both, interleave, relative } from "./figures.ts";
import { answerTo, Rig } from "./rig.ts";

const MODEL_MS = 400;
const PARTS = 8;
/** Each part reads this many pages, and reports on them in a paragraph. */
const PAGES = { count: 3, chars: 6000, reportChars: 600 };

const filler = (chars, seed) => Array.from({ length: chars / 10 }, (_, n) => `${seed}-${n}`.padEnd(9, "x")).join(" ");

/** The next page to read, until there are `count`. */
function reading(request, count) {
  const tool = request.tools.find((name) => name.endsWith("lookup_0"));
  const { length } = request.results;
  return length < count && uses([tool, { key: `page ${length}`, bytes: PAGES.chars }]);
}

const delegating = (parts) => (request) => {
  if (!/job\d+x/.test(request.text)) return reading(request, PAGES.count) || says(filler(PAGES.reportChars, "r"));
  if (request.results.length) return says(answerTo(request));
  return uses(...Array.from({ length: parts }, (_, n) => ["delegate", { task: `Research library ${n}` }]));
};

const workingAlone = (request) => reading(request, PARTS * PAGES.count) || says(answerTo(request));

export const delegate = (platform, { entry, runs }) =>
  Rig.with(platform, [entry], async ([rig]) => {
    await rig.warm({ limits: { maxSteps: 2 * PARTS * PAGES.count } });
    async function measure(script, delayMs) {
      rig.model.script = (request) => ({ ...script(request), delayMs });
      const { ms } = await rig.task();
      return { ms, bytes: rig.model.requests.at(-1).bytes };
    }
    const delegated = await interleave([PARTS, 1], runs, (parts) => measure(delegating(parts), MODEL_MS));
    const alone = await measure(workingAlone, 0);
    return [
      relative("Eight sub-tasks, beside one", both(delegated, "ms"), "ms", 1.3),
      relative(
        "Their parent's last prompt, beside doing the work itself",
        [delegated[0].bytes, alone.bytes],
        "bytes",
        0.2,
      ),
    ];
  });
