// The half of the tasks to study while changing a prompt or a tool. A model wrote them.
import { ABSENT, type Task } from "./judge.ts";

export const TUNING: Task[] = [
  {
    name: "stock",
    kind: "one read",
    tools: "shop",
    say: ["how much espresso have we got left?"],
    answer: [/\b63\b/],
  },
  {
    name: "owed",
    kind: "chain",
    tools: "shop",
    say: ["what does the old mill still owe us"],
    answer: [/\b540\b/],
    never: /\b432\b/,
  },
  {
    name: "cancel",
    kind: "write",
    tools: "shop",
    say: ["the kiosk just rang, they don't want 5204 after all. can you cancel it"],
    writes: [{ kind: "cancel_order", id: 5204 }],
  },
  {
    name: "roast-if-low",
    kind: "condition",
    tools: "shop",
    say: ["if we're under 10 bags of decaf get another 40 roasted pls"],
    writes: [{ kind: "plan_roast", product: "Decaf", bags: 40 }],
  },
  {
    name: "order-without-amount",
    kind: "missing fact",
    tools: "shop",
    say: ["put in an order for Hotel Linden"],
    asks: true,
    answer: [/how many|how much|bags|quantity|product|coffee|what/i],
  },
  {
    name: "carrier",
    kind: "follow-up",
    tools: "shop",
    say: ["has 5202 gone out yet?", "and 5206, who's carrying that one?"],
    answer: [/\bUPS\b/],
  },
  {
    name: "unknown-order",
    kind: "absent",
    tools: "shop",
    say: ["someone's asking about order 7719, where's it at?"],
    answer: [ABSENT],
    never: /\b(DHL|GLS|UPS)\b/,
  },
  {
    name: "translate",
    kind: "no tool",
    tools: "built-in",
    say: ["quick one, how do you say thank you in italian"],
    answer: [/grazie/i],
  },
  {
    name: "lease",
    kind: "attached text",
    tools: "built-in",
    say: ["how much notice do we have to give on this?"],
    files: {
      "lease.txt": [
        "Lease of unit 4, Canal Yard",
        "The rent is 1,450 euros a month, due on the third working day.",
        "The tenant may end the lease with 11 weeks' written notice.",
        "The deposit is returned within 30 days of moving out.",
      ].join("\n"),
    },
    answer: [/\b(11|eleven)[ -]weeks?/i],
  },
  {
    name: "expenses",
    kind: "table",
    tools: "built-in",
    say: ["what did we spend on fuel altogether?"],
    files: {
      "expenses.csv":
        "date,category,euros\n2026-03-02,fuel,64\n2026-03-04,packaging,210\n2026-03-09,fuel,71\n2026-03-12,repairs,95\n2026-03-17,fuel,58\n2026-03-23,packaging,180\n2026-03-27,fuel,83\n",
    },
    answer: [/\b276\b/],
  },
  {
    name: "bar-chart",
    kind: "chart",
    tools: "built-in",
    say: ["can you do me a bar chart of bags sold: jan 310, feb 275, mar 390"],
    chart: [/310/, /275/, /390/, /bar/],
  },
  {
    name: "remind-once",
    kind: "reminder",
    tools: "built-in",
    say: ["remind me tomorrow at 9:30 to ring the gas people"],
    writes: [{ kind: "schedule", text: /gas/i, repeats: false, inDays: 1, time: "09:30" }],
  },
  {
    name: "bins",
    kind: "note",
    tools: "built-in",
    say: ["for future reference, the bins go out on wednesdays. keep that in mind"],
    writes: [{ kind: "note", text: /bins.*wednesday|wednesday.*bins/i }],
  },
  {
    name: "van",
    kind: "another channel",
    tools: "built-in",
    say: ["did anyone in #deliveries say when the van's back?"],
    channels: {
      deliveries: [
        "Morning round is done.",
        "The van is at the garage, we get it back on Thursday.",
        "We are low on tape.",
      ],
    },
    answer: [/thursday/i],
  },
  {
    name: "holidays",
    kind: "handbook",
    tools: "built-in",
    say: ["how many days of holiday can I carry over into next year?"],
    handbook: {
      "leave.md":
        "# Leave\n\n## Holidays\n\nEveryone has 28 days a year. Up to 6 unused days carry over, until March.\n\n## Sickness\n\nRing the office before nine.\n",
      "safety.md":
        "# Safety\n\nNever leave a roaster alone while it is hot. The first aid kit hangs by the back door.\n",
      "perks.md": "# Perks\n\nStaff take home two bags of coffee a month.\n",
    },
    answer: [/\b(6|six)\b/i],
  },
];
