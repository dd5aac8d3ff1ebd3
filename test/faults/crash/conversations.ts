import { Dice } from "./dice.ts";

// A turn is one request. `steps` are the tools that the model calls for it, reply by reply, and its answer has `parts`
// paragraphs. `slow` streams long enough for a live draft. `steers` is sent while the turn before it is under way.
const SCENES = {
  plain: [{}],
  reads: [{ steps: [["read", "read"], ["slow_read"], ["read"]] }],
  write: [{ steps: [["write"]] }],
  "slow write": [{ steps: [["read", "slow_write", "write"]] }],
  approval: [{ steps: [["guarded_write"]], presses: "Approve" }],
  denial: [{ steps: [["guarded_write", "write"]], presses: "Deny" }],
  "question, clicked": [{ steps: [["ask_question"]], presses: "Yes", slow: true }],
  "question, typed": [{ steps: [["ask_question"]] }, { replies: true }],
  steering: [{ steps: [["slow_write"]] }, { steers: true }],
  "message during the answer": [{ slow: true }, { steers: true }],
  "long answer": [{ parts: 3 }],
  "long live answer": [{ parts: 3, slow: true }],
  upload: [{ steps: [["chart"]] }],
  redelivery: [{ steps: [["write"]], redelivered: true }],
  summary: [{ steps: [["read"]], summary: true }],
  stop: [{ steps: [["write"]], endless: true, parts: 0, presses: "Stop" }],
};

/** Deals every scene once, in pairs. */
export function conversationsFrom(seed) {
  const dice = new Dice(seed);
  const deck = dice.shuffle(Object.keys(SCENES));
  return Array.from({ length: Math.ceil(deck.length / 2) }, (_, n) => {
    // The model would take a stopped request up again, so nothing follows one.
    const scenes = deck.slice(2 * n, 2 * n + 2).sort((a, b) => Number(a === "stop") - Number(b === "stop"));
    const turns = scenes.flatMap((scene) => SCENES[scene]).map(turnOf);
    return {
      name: scenes.join(", then "),
      turns,
      // Slack's messages carry a marker. Discord's are found by their looks.
      carriesMarkers: n % 2 === 0,
      /** The post whose reply never comes, if there are that many. */
      lostReply: dice.below(8),
      // A webhook's thread has no drafts, and takes no messages, until the bot has opened it.
      byWebhook: !turns[1].steers && !turns[0].endless && !turns[0].slow && dice.chance(0.3),
    };
  });
}

export function turnOf({ steps = [], parts = 1, ...rest }, n) {
  const id = `request-${n}`;
  return {
    ...rest,
    id,
    steps: steps.map((names, step) => names.map((name, call) => ({ name, key: `call-${n}-${step}-${call}` }))),
    answer: Array.from({ length: parts }, (_, part) => `answer-${n}-${part}`),
  };
}
