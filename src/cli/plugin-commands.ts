// The commands that built-in plug-ins add to the command line, each under the name of its plug-in.
import type { Command } from "commander";
import { BUILTINS, settingsIn } from "../loader/settings.ts";

export function addPluginCommands(program: Command, folderHelp: string): void {
  for (const [name, plugin] of Object.entries(BUILTINS.plugins)) {
    const cli = typeof plugin === "function" && plugin.cli;
    if (!cli) continue;
    program
      .command(name)
      .description(cli.summary)
      .argument("[folder]", folderHelp)
      .action(async (folder) => {
        const [{ withStore }, { idleHost }] = await Promise.all([
          import("./data/store.ts"),
          import("./idle-plugins.ts"),
        ]);
        const settings = settingsIn(folder);
        await withStore(settings, ({ db }) => cli.run(idleHost(settings, db, name)));
      });
  }
}
