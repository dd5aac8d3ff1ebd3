import { expect, onTestFinished } from "vitest";
import { says, uses } from "../support/model.ts";
import { testWith } from "../support/programs.ts";
import { PLATFORMS, Team } from "../support/team.ts";

for (const platform of PLATFORMS) {
  testWith("bwrap")(
    `on ${platform}, what a command makes can be shared, and what it links to cannot`,
    async () => {
      const team = await Team.gather(platform);
      onTestFinished(() => team.close());
      const replies = [
        uses(["shell__run", { command: "seq 3 > numbers.txt; ln -s /etc/hostname link.txt; mkfifo pipe.txt" }]),
        uses(...["numbers.txt", "link.txt", "pipe.txt"].map((path) => ["share_file", { path }])),
        says("Shared."),
      ];
      team.model.script = () => replies.shift();
      await team.start({ servers: [{ builtin: "shell" }] });
      const thread = team.mention("count to three");
      await thread.shows("Shared.");
      expect(team.model.requests.at(-1).results.slice(2)).toEqual([
        expect.stringContaining("leads outside"),
        expect.stringContaining("not a file"),
      ]);
      await expect.poll(() => thread.messages.flatMap(({ files }) => files), { timeout: 20_000 }).toHaveLength(1);
    },
    90_000,
  );
}
