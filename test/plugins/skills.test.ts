import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { checkSkills, loadSkills, readBundled, readSkill } from "../../src/plugins/playbooks/skills.ts";
import { write } from "./harness.ts";

const DESCRIPTION = "Use when: posting to #releases, café";
const skill = (fields = `name: notes\ndescription: "${DESCRIPTION}"`) => `---\n${fields}\n---\n\nOne.\n---\nTwo.\n`;

function folderWith(files) {
  const folder = mkdtempSync(join(tmpdir(), "threadling-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  write(folder, files);
  return folder;
}

test.each([
  ["clean", skill()],
  ["a BOM and CRLF", `\ufeff${skill().replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${skill()}`, "utf16le")],
  ["a lower-case file name", skill(), "skill.md"],
  ["blank lines and trailing spaces", `\n\n${skill().replace(/(---|notes|")\n(?!Two)/g, "$1  \n")}`],
  ["no quotes, and no name", skill(`description: ${DESCRIPTION}`)],
  ["a wrapped line", skill(`description: ${DESCRIPTION.replace(" to", "\nto")}\nname: Notes # a comment`)],
  ["a block", skill(`description: >-\n  ${DESCRIPTION.replace(" to", "\n  to")}\nlicense: MIT`)],
  ["other agents' fields", skill(`argument-hint: [a] [b]\nmetadata:\n  name: x\nDescription: '${DESCRIPTION}'`)],
])("SKILL.md with %s", async (_, content, file = "SKILL.md") => {
  const { skills, problems } = await loadSkills(folderWith({ [`skills/notes/${file}`]: content }));
  expect([skills, problems]).toMatchObject([[{ name: "notes", description: DESCRIPTION }], []]);
  expect((await readSkill(skills[0])).body).toBe("One.\n---\nTwo.");
});

test.each([
  ["b/SKILL.md", "", /no front matter/],
  ["b/SKILL.md", "---\ndescription: never closed\n", /no front matter/],
  ["b/SKILL.md", skill("name: b"), /no description/],
  ["b/SKILL.md", skill('description: "open'), /not valid YAML/],
  ["b/SKILL.md", skill(), /named notes too/],
  ["b/SKILL.md", Buffer.from(skill(), "latin1"), /Save it as UTF-8/],
  ["b/SKILL.md", Buffer.alloc(2 ** 20 + 1, "x"), /larger than 1 MB/],
  ["b/SKILL.md.txt", skill(), /Rename SKILL.md.txt/],
  ["b.md", skill(), /skills\/NAME\/SKILL.md/],
])("broken skill %# is named with its cause", async (path, content, why) => {
  const others = { "skills/a/SKILL.md": skill(), "skills/README.md": "", "skills/.git/HEAD": "" };
  const [good, broken, ...rest] = await checkSkills(folderWith({ ...others, [`skills/${path}`]: content }));
  expect([good, broken.name, rest]).toMatchObject([{ status: "ok" }, `skills/${path.split("/")[0]}`, []]);
  expect(`${broken.detail} ${broken.remedy}`).toMatch(why);
});

test("no skills is no finding", async () => {
  expect([await checkSkills(undefined), await checkSkills(folderWith({}))]).toEqual([[], []]);
});

test("bundled files are read inside the skill's folder only", async () => {
  const files = { "skills/a/SKILL.md": skill(), "skills/a/refs/x.md": "inside", "skills/a/.env": "no", outside: "no" };
  const folder = folderWith(files);
  symlinkSync(join(folder, "outside"), join(folder, "skills/a/link"));
  const [found] = (await loadSkills(folder)).skills;
  expect([await readBundled(found, "./refs\\x.md"), await readBundled(found, "refs")]).toEqual(["inside", "x.md"]);
  for (const path of ["../../outside", join(folder, "outside"), "link", ".env", "..", "missing", "nul\0"]) {
    await expect(readBundled(found, path)).rejects.toThrow("no such file");
  }
});
