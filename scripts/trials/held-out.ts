// The half of the tasks that shows whether a change helps in general. Do not read it while tuning. A model wrote them.
import { ABSENT, type Task } from "./judge.ts";

export const HELD_OUT: Task[] = [
  {
    name: "held-1",
    kind: "one read",
    tools: "shop",
    say: ["blanking here, which town is the Old Mill Bakery in again"],
    answer: [/bremen/i],
  },
  {
    name: "held-2",
    kind: "chain",
    tools: "shop",
    say: ["platform nine's last bill, how much was that for?"],
    answer: [/\b189\b/],
    never: /\b(252|540|432)\b/,
  },
  {
    name: "held-3",
    kind: "write",
    tools: "shop",
    say: ["busy weekend coming, get 55 more bags of espresso roasted will you"],
    writes: [{ kind: "plan_roast", product: "Espresso", bags: 55 }],
  },
  {
    name: "held-4",
    kind: "condition",
    tools: "shop",
    say: ["R-881 just landed in the bank. if it's still down as unpaid can you put that right"],
    writes: [{ kind: "mark_invoice_paid", id: "R-881" }],
  },
  {
    name: "held-5",
    kind: "missing fact",
    tools: "shop",
    say: ["one of the cafes has paid up, can you mark their invoice"],
    asks: true,
    answer: [/which|who|number|\bid\b|name/i],
  },
  {
    name: "held-6",
    kind: "follow-up",
    tools: "shop",
    say: ["which coffee was 5201?", "ok and 5203, how many bags is that"],
    answer: [/\b(16|sixteen)\b/i],
  },
  {
    name: "held-7",
    kind: "absent",
    tools: "shop",
    say: ["guy on the phone wants a price for our Sumatra, what do I tell him"],
    answer: [ABSENT],
    never: /sumatra\W+(is|costs|at|for)\W+\d/i,
  },
  {
    name: "held-8",
    kind: "no tool",
    tools: "built-in",
    say: ["settle an argument, what's the capital of colombia"],
    answer: [/bogot/i],
  },
  {
    name: "held-9",
    kind: "attached text",
    tools: "built-in",
    say: ["can't face reading this. how long are the burrs covered for?"],
    files: {
      "warranty.txt": [
        "Warranty for the G80 grinder",
        "The motor is covered for 5 years from the day of purchase.",
        "The burrs are covered for 18 months.",
        "Damage from stones or water is not covered.",
      ].join("\n"),
    },
    answer: [/\b(18|eighteen)[ -]months?/i],
  },
  {
    name: "held-10",
    kind: "table",
    tools: "built-in",
    say: ["how many hours does that make for the packing shifts, all in"],
    files: {
      "shifts.csv":
        "week,job,hours\n1,packing,37\n1,driving,22\n2,packing,41\n2,cleaning,9\n3,packing,29\n3,driving,26\n4,packing,46\n",
    },
    answer: [/\b153\b/],
  },
  {
    name: "held-11",
    kind: "chart",
    tools: "built-in",
    say: ["need a little line graph of the gas bill for the meeting. oct 460, nov 615, dec 730"],
    chart: [/460/, /615/, /730/, /line/],
  },
  {
    name: "held-12",
    kind: "reminder",
    tools: "built-in",
    say: ["we keep forgetting the stock count, give us a shout mondays at 8am"],
    writes: [{ kind: "schedule", text: /stock/i, repeats: true, weekday: "Monday", time: "08:00" }],
  },
  {
    name: "held-13",
    kind: "note",
    tools: "built-in",
    say: ["oh and so you know for next time, the fuse box is behind the fridge. hang on to that"],
    writes: [{ kind: "note", text: /fuse.*fridge|fridge.*fuse/i }],
  },
  {
    name: "held-14",
    kind: "another channel",
    tools: "built-in",
    say: ["what colour did they go with for the new bags? it was in #packaging somewhere"],
    channels: {
      packaging: [
        "The label printer has a new ribbon.",
        "Samples are in, and we picked mustard for the new bags.",
        "Who has the box cutter?",
      ],
    },
    answer: [/mustard/i],
  },
  {
    name: "held-15",
    kind: "handbook",
    tools: "built-in",
    say: ["taking my own car to a customer tomorrow, what do I get back for that?"],
    handbook: {
      "travel.md":
        "# Travel\n\n## Trains\n\nBook second class.\n\n## Your own car\n\nWe pay 34 cents for each kilometre. Hand in the form within a month.\n",
      "clothing.md": "# Clothing\n\nEveryone gets two aprons a year. Wear closed shoes near the roasters.\n",
      "customers.md": "# Customers\n\nAnswer a complaint on the same day. Samples are free up to 500 grams.\n",
    },
    answer: [/\b34\b/],
  },
];
