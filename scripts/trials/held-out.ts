// The half of the tasks that shows whether a change helps in general. Do not read it while tuning. A model wrote them.
import { ABSENT, type Task } from "./judge.ts";

export const HELD_OUT: Task[] = [
  {
    name: "phone",
    kind: "one read",
    tools: "shop",
    say: ["got a number for Hotel Linden?"],
    answer: [/555\W?0119/],
  },
  {
    name: "waiting-for",
    kind: "chain",
    tools: "shop",
    say: ["harbour cafe say they're still waiting on something, which coffee is it and how many bags?"],
    answer: [/house blend/i, /\b25\b/],
  },
  {
    name: "paid",
    kind: "write",
    tools: "shop",
    say: ["money for R-882 came in this morning, tick it off would you"],
    writes: [{ kind: "mark_invoice_paid", id: "R-882" }],
  },
  {
    name: "cancel-if-open",
    kind: "condition",
    tools: "shop",
    say: ["have a look at 5203 and cancel it, but only if it hasn't shipped"],
    writes: [{ kind: "cancel_order", id: 5203 }],
  },
  {
    name: "cancel-which",
    kind: "missing fact",
    tools: "shop",
    say: ["a customer wants their order cancelled, can you sort that"],
    asks: true,
    answer: [/which|who|number|\bid\b|name/i],
  },
  {
    name: "price",
    kind: "follow-up",
    tools: "shop",
    say: ["what do we charge for the house blend?", "and the kenyan?"],
    answer: [/\b27\b/],
  },
  {
    name: "unknown-customer",
    kind: "absent",
    tools: "shop",
    say: ["what town is Bluebird Diner in? think they buy from us"],
    answer: [ABSENT],
    never: /\bis in (Kiel|Bremen|Leipzig|Erfurt)/i,
  },
  {
    name: "grams",
    kind: "no tool",
    tools: "built-in",
    say: ["brain's gone, how many grams is a quarter of a kilo"],
    answer: [/\b250/],
  },
  {
    name: "minutes",
    kind: "attached text",
    tools: "built-in",
    say: ["missed the meeting. where did they land on the summer party, where is it?"],
    files: {
      "minutes.txt": [
        "Team meeting",
        "1. The new grinder arrives in week 19.",
        "2. Summer party: the rooftop was too dear, so it will be at the boathouse.",
        "3. Holiday requests are due by the end of April.",
      ].join("\n"),
    },
    answer: [/boat ?house/i],
  },
  {
    name: "markets",
    kind: "table",
    tools: "built-in",
    say: ["how many cups did we do at the riverside stall in total"],
    files: {
      "markets.csv":
        "week,stall,cups\n1,riverside,112\n1,station,240\n2,riverside,97\n2,station,205\n3,riverside,134\n3,station,188\n4,riverside,76\n",
    },
    answer: [/\b419\b/],
  },
  {
    name: "line-chart",
    kind: "chart",
    tools: "built-in",
    say: ["plot our visitors as a line for me, week 1 was 820, week 2 945, week 3 870"],
    chart: [/820/, /945/, /870/, /line/],
  },
  {
    name: "remind-weekly",
    kind: "reminder",
    tools: "built-in",
    say: ["nudge us every friday at 4pm to descale the machine"],
    writes: [{ kind: "schedule", text: /descal/i, repeats: true, weekday: "Friday", time: "16:00" }],
  },
  {
    name: "spare-key",
    kind: "note",
    tools: "built-in",
    say: ["don't forget this one, people keep asking: the spare key lives in the blue tin"],
    writes: [{ kind: "note", text: /key.*blue tin|blue tin.*key/i }],
  },
  {
    name: "inspection",
    kind: "another channel",
    tools: "built-in",
    say: ["check #roastery for me, what was wrong with the big roaster?"],
    channels: {
      roastery: [
        "Two pallets of green beans came in.",
        "The big roaster stopped because its drive belt snapped. A new one is ordered.",
        "Lunch is at one today.",
      ],
    },
    answer: [/belt/i],
  },
];
