// What the people of the console's demo ask, and what its scripted model and tools then do.

export const CHANNELS = ["engineering", "support", "incidents", "analytics", "design", "leadership"];
export const PEOPLE = ["On-call engineer", "Support lead", "Release manager", "Data analyst", "Product manager"];

export const HANDBOOK = {
  "refunds.md":
    "# Refunds\n\nA double charge is refunded in full, with no approval. It reaches the card within five working days.\n",
  "on-call.md":
    "# On call\n\nThe rota changes on Monday at 09:00. Page the release manager before a rollback in production.\n",
  "releases.md":
    "# Releases\n\nEvery release goes to staging first. Nothing goes to production on a Friday afternoon.\n",
};

/** Each step is the calls of one reply: a tool's name, its arguments and, for one of the demo's own tools, its result. */
type Step = [name: string, args: object, result?: string][];

export interface Story {
  channel?: string;
  person?: string;
  request: string;
  steps?: Step[];
  /** Without one, the model's server refuses the request that follows the steps. */
  answer?: string;
  /** The release manager presses Approve. */
  approved?: boolean;
  /** It has not ended when the demo opens, and its thread then shows this text or button. */
  shows?: string;
  button?: string;
}

/** These recur on the days before today. */
export const EVERYDAY: Story[] = [
  {
    channel: "incidents",
    person: "On-call engineer",
    request: "Why did checkout get slow after this morning's release?",
    steps: [
      [["search_logs", { service: "checkout", level: "warn" }, "412 × slow query: select from carts where owner = $1"]],
      [["run_query", { sql: "select indexname from pg_indexes where tablename = 'carts'" }, "carts_pkey"]],
    ],
    answer: "The release dropped the index on carts.owner, so each checkout reads the whole table.",
  },
  {
    channel: "analytics",
    person: "Data analyst",
    request: "How many trials became paying customers last month?",
    steps: [[["run_query", { sql: "select count(*), sum(paid) from trials" }, "1840, 221"]]],
    answer: "221 of 1,840 trials, which is 12%.",
  },
  {
    channel: "support",
    person: "Support lead",
    request: "Which tickets about invoices are still open?",
    steps: [[["find_tickets", { text: "invoice" }, "4411 Wrong tax number\n4420 Charged twice"]]],
    answer: "Two: 4411 has a wrong tax number, and in 4420 a customer was charged twice.",
  },
  {
    channel: "design",
    person: "Product manager",
    request: "Suggest a shorter label than “Proceed to payment”",
    answer: "“Pay now”, or “Continue” if a review step follows.",
  },
  {
    channel: "engineering",
    person: "Release manager",
    request: "Are the nightly exports failing again?",
    steps: [[["search_logs", { service: "exports", level: "error" }, "No matching lines in the last 24 hours."]]],
    answer: "No. The last 24 hours have no errors from the exports.",
  },
  {
    channel: "leadership",
    person: "Product manager",
    request: "Draft the agenda for the budget review",
    answer: "1. Last quarter's spending. 2. Hiring. 3. Contracts that renew.",
  },
];

export const FAILED: Story = {
  channel: "analytics",
  person: "Data analyst",
  request: "Explain the dip in Tuesday's sign-ups",
  steps: [[["run_query", { sql: "select day, count(*) from sign_ups group by day" }, "Mon 412\nTue 96\nWed 405"]]],
  button: "Retry",
};

const REGIONS = { Europe: "p95 is 210 ms", America: "p95 is 180 ms", Asia: "p95 is 940 ms" };

export const SUBTASKS: Story[] = Object.entries(REGIONS).map(([region, latency]) => ({
  request: `Measure the latency of checkout in ${region}`,
  steps: [[["search_logs", { service: "checkout", region }, latency]]],
  answer: `In ${region}, ${latency}.`,
}));

/** The stories of a round run side by side. */
export const TODAY: Story[][] = [
  [
    FAILED,
    {
      channel: "engineering",
      person: "Release manager",
      request: "Deploy search 4.18 to production",
      steps: [[["deploy", { service: "search", target: "production" }, "search 4.18 is live. 6 of 6 pods are ready."]]],
      approved: true,
      answer: "Search 4.18 is in production, and all six pods are ready.",
    },
    {
      channel: "incidents",
      person: "On-call engineer",
      request: "Compare checkout's latency in our three regions",
      steps: [SUBTASKS.map(({ request }) => ["delegate", { task: request }])],
      answer: "Asia is the outlier, with a p95 of 940 ms against about 200 ms in Europe and America.",
    },
    {
      channel: "support",
      person: "Support lead",
      request: "What does the handbook say about a double charge?",
      steps: [[["knowledge__search", { query: "double charge refund" }]]],
      answer: "It is refunded in full, with no approval, and reaches the card within five working days.",
    },
  ],
  [
    {
      channel: "engineering",
      person: "On-call engineer",
      request: "Deploy checkout 7.2 to production",
      steps: [[["deploy", { service: "checkout", target: "production" }]]],
      button: "Approve",
    },
    {
      channel: "analytics",
      person: "Data analyst",
      request: "Chart our retention",
      steps: [[["ask_question", { question: "By week or by month?", options: ["Week", "Month"] }]]],
      shows: "By week or by month?",
    },
    {
      channel: "design",
      person: "Product manager",
      request: "Tell me when the preview of the new checkout is built",
      steps: [
        [
          [
            "wait",
            { seconds: 6 * 3600, check: { tool: "build_status", args: { name: "preview" }, until: ["passed"] } },
          ],
        ],
      ],
      answer: "The preview is still not built.",
      shows: "passed",
    },
    {
      channel: "incidents",
      person: "On-call engineer",
      request: "Follow the error rate while the fix rolls out",
      steps: [[["follow_metric", { name: "errors" }]]],
      answer: "The error rate is still falling.",
      shows: "Follow",
    },
  ],
];
