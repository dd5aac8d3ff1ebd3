// What the built-in tools have changed, read from the store and the chat, so that no tool's arguments matter.

/** Of everyone in the Slack stand-in. */
const timeZone = "Europe/Berlin";
const DAY_MS = 86_400_000;
const localDay = (at) => Date.parse(new Date(at).toLocaleDateString("sv-SE", { timeZone }));

const WRITES = {
  "builtin/notes": ({ text }) => ({ kind: "note", text }),
  "builtin/timezones": (zone) => ({ kind: "timezone", zone }),
  "builtin/schedules": ({ prompt, timing }, dueAt) => ({
    kind: "schedule",
    text: prompt,
    repeats: "cron" in timing,
    inDays: (localDay(dueAt) - localDay(Date.now())) / DAY_MS,
    weekday: new Date(dueAt).toLocaleDateString("en-GB", { timeZone, weekday: "long" }),
    time: new Date(dueAt).toLocaleTimeString("en-GB", { timeZone, timeStyle: "short" }),
  }),
};

export async function storedWrites(db) {
  const rows = await db.selectFrom("collections").selectAll().where("collection", "in", Object.keys(WRITES)).execute();
  return rows.map(({ collection, data, due_at }) => WRITES[collection](JSON.parse(data), due_at));
}

export const postsElsewhere = (chat, home) =>
  [...chat.workspace.channels.keys()]
    .filter((channel) => channel !== home)
    .flatMap((channel) => chat.shown({ channel }).map(({ text }) => ({ kind: "post", channel, text })));
