import { onBothPlatforms } from "../support/team-test.ts";
import { keeper, saveOnce } from "./keeper.ts";

onBothPlatforms((test) => {
  test("a private channel's write asks if other channels share the server, and only then", async ({ team }) => {
    const [open, closed] = team.chat.channels;
    team.chat.describe(closed, { name: "board", members: [team.people.member] });
    team.model.script = saveOnce;
    await team.start(keeper());
    await team.mention("save", { channel: open }).shows("kept");
    await team.dm("save").shows("kept");
    const thread = team.mention("save", { channel: closed });
    await thread.shows("could carry it out");
    await thread.press("Approve");
    await thread.shows("kept");

    await team.reload(keeper({ scope: "channel" }));
    await team.mention("save", { channel: closed }).shows("kept");
  });
});
