// Lets people see what fills their channel's workspace, and delete it.

import { join } from "node:path";
import { meterOf, sizeOf } from "../../lib/disk.ts";
import { idFrom } from "../../lib/ids.ts";
import { type Phrase, sentences } from "../../lib/language.ts";
import { MB } from "../../lib/limits.ts";
import { clip, code, oneLine } from "../../lib/text.ts";
import { namesInside, removeInside } from "../../lib/workspace.ts";
import type { Command, Host, Language, Plugin, Text } from "../../port/index.ts";
import { DISK } from "./phrases.ts";

const WORD = "disk";
const SHOWN = 10;
const THREADS = "threads";

interface Item {
  /** Changes with the item's size, so that an old button deletes nothing that was added since. */
  id: string;
  label: string;
  paths: string[];
  bytes: number;
}

const shownSize = (bytes: number): Phrase =>
  DISK.size({ megabytes: Number((bytes / MB).toFixed(bytes < 10 * MB ? 2 : 0)) });

/** The largest files and folders, and then all the others as one. Each thread's folder counts by itself. */
async function listItems(workspace: string, language: Language): Promise<Item[]> {
  const top = (await namesInside(workspace, ".")).filter((name) => name !== THREADS);
  const threads = (await namesInside(workspace, THREADS).catch(() => [])).map((name) => join(THREADS, name));
  const sized: { path: string; bytes: number }[] = [];
  for (const path of [...top, ...threads]) sized.push({ path, bytes: await sizeOf(join(workspace, path)) });
  sized.sort((a, b) => b.bytes - a.bytes || (a.path < b.path ? -1 : 1));
  const groups = [...sized.slice(0, SHOWN).map((one) => [one]), sized.slice(SHOWN)].filter(({ length }) => length);
  return groups.map((group) => {
    const [paths, bytes] = [group.map(({ path }) => path), group.reduce((sum, one) => sum + one.bytes, 0)];
    const label =
      paths.length > 1 ? language.say(DISK.smallerItems({ count: paths.length })) : clip(oneLine(paths.join()), 60);
    return { id: idFrom(workspace, bytes, JSON.stringify(paths)), label, paths, bytes };
  });
}

async function describeUse(workspace: string): Promise<Text> {
  const meter = meterOf(workspace);
  if (!meter) return "";
  const used = await meter.measure();
  const { quota, free, reserve } = meter.readDisk();
  const low = free - reserve < quota - used && DISK.room({ size: shownSize(Math.max(0, free - reserve)) });
  return sentences(DISK.use({ used: shownSize(used), quota: shownSize(quota) }), low);
}

const diskCommand = (host: Host): Command => ({
  word: WORD,
  summary: DISK.summary(),

  async run({ place, person, language }) {
    const { workspace } = host.scopeAt(place, person);
    const items = await listItems(workspace, language);
    const lines = items.map(({ label, bytes }) => `- ${code(label)}: ${language.say(shownSize(bytes))}`);
    const buttons = items.map(({ id, label }) => ({
      action: `${WORD}:${id}`,
      label: clip(language.say(DISK.delete({ item: label })), 75),
      style: "danger" as const,
    }));
    return [{ text: [language.say(await describeUse(workspace)), ...lines].join("\n"), buttons }];
  },

  async click({ place, person, language }, id) {
    // A channel's files are everyone's work. Where no admins are listed, anyone must be able to make room.
    if (!place.direct && host.access.admins.length && !host.isAdmin(person, place)) return DISK.adminsOnly();
    const { workspace } = host.scopeAt(place, person);
    const item = (await listItems(workspace, language)).find((one) => one.id === id);
    if (!item) return DISK.changed();
    for (const path of item.paths) await removeInside(workspace, path);
    host.log.info({ channel: place.channel, person: person.id, bytes: item.bytes }, "Workspace files were deleted");
    return sentences(DISK.deleted({ item: code(item.label) }), await describeUse(workspace));
  },
});

export default (host: Host): Plugin => ({ name: WORD, commands: [diskCommand(host)] });
