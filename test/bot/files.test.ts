import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { expect } from "vitest";
import { channelWorkspace } from "../../src/store/place.ts";
import { pdf } from "../support/documents.ts";
import { says, uses } from "../support/model.ts";
import { onBothPlatforms } from "../support/team-test.ts";

const PNG = await sharp({ create: { width: 8, height: 8, channels: 3, background: "red" } })
  .png()
  .toBuffer();
const CSV = "city;total\r\nZürich;1,5\r\n";

onBothPlatforms((test, platform) => {
  const workspaceOf = (team, channel = team.chat.channels[0]) =>
    channelWorkspace(team.env.DATA_DIR, { platform, channel });

  test("text as people save it and PDFs reach the model, and are saved under safe names", async ({ team }) => {
    team.model.script = () => says("Read.");
    await team.start();
    const files = [
      { name: "sales.csv", type: "text/csv", data: `\ufeff${CSV}` },
      { name: "sales.csv", type: "application/vnd.ms-excel", data: Buffer.from(`\ufeff${CSV}`, "utf16le") },
      { name: "../../.bashrc", data: "echo hello" },
      { name: "BILL.PDF", data: pdf(["(Invoice 7 due)"]) },
    ];
    await team.mention("", { files }).shows("Read.");
    const { text } = team.model.requests[0];
    expect(text.split(`>\n${CSV}`)).toHaveLength(3);
    expect(text).toMatch(/echo hello.*Invoice 7 due/s);
    const paths = [...text.matchAll(/ path="(.*?)"/g)].map(([, path]) => path);
    expect(paths).toEqual(Array(4).fill(expect.stringMatching(/^threads\/[^/]+\/[^./][^/]*$/)));
    expect(paths.map((path) => readFileSync(join(workspaceOf(team), path)))).toEqual(
      files.map(({ data }) => Buffer.from(data)),
    );
  });

  test("a file that is too big or unreadable is named to the person and the model", async ({ team }) => {
    team.model.script = () => says("Noted.");
    await team.start();
    const thread = team.mention("see these", {
      files: [
        { name: "huge.log", data: Buffer.alloc(26 * 2 ** 20, "a") },
        { name: "tool.exe", data: Buffer.of(77, 90, 0, 0) },
        { name: "broken.pdf", data: "not a pdf" },
        { name: "photo.png", type: "image/png", data: PNG },
      ],
    });
    await thread.shows("Noted.");
    await team
      .mention("and this", { files: [{ name: "old.csv", data: Buffer.from(CSV, "latin1") }] })
      .shows(/old\.csv.*save it as UTF-8/);
    for (const text of [thread.text, team.model.requests[0].text]) {
      expect(text).toMatch(/huge\.log.*25 MB.*tool\.exe.*not text.*broken\.pdf.*damaged.*photo\.png.*vision/s);
    }
  });

  test("with vision, a person's and a tool's pictures reach the model; the tool's is uploaded", async ({ team }) => {
    team.model.script = ({ results }) => (results.length ? says("Seen.") : uses(["ops__chart", {}]));
    await team.start({ vision: true });
    const thread = team.mention("compare", { files: [{ name: "a.png", type: "image/png", data: PNG }] });
    await thread.shows("Seen.");
    expect(team.model.requests[1].text.match(/data:image\/png;base64/g)).toHaveLength(2);
    await expect.poll(() => thread.messages.flatMap(({ files }) => files), { timeout: 20_000 }).toHaveLength(1);
  });

  test("only files inside the channel's own workspace can be shared", async ({ team }) => {
    const [own, other] = [workspaceOf(team), workspaceOf(team, team.chat.channels[1])];
    for (const folder of [own, other, `${own}x`]) {
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, "report.txt"), folder === own ? "ours" : "theirs");
    }
    symlinkSync(other, join(own, "link"));
    const paths = [
      "link/report.txt",
      join(other, "report.txt"),
      `${own}x/report.txt`,
      "../../threadling.db",
      ".",
      "report.txt",
    ];
    team.model.script = ({ results }) =>
      results.length ? says("Shared.") : uses(...paths.map((path) => ["share_file", { path }]));
    await team.start();
    const thread = team.mention("share");
    await thread.shows("Shared.");
    expect(team.model.requests[1].results.map((result) => result.includes("goes to"))).toEqual([
      false,
      false,
      false,
      false,
      false,
      true,
    ]);
    await expect
      .poll(() => thread.messages.flatMap(({ files }) => files.map(({ data }) => String(data))), { timeout: 20_000 })
      .toEqual(["ours"]);
    expect(readdirSync(other)).toEqual(["report.txt"]);
  });
});
