// Named procedures that the model loads when a task calls for one.
import type { Host, Plugin } from "../../port/index.ts";
import { Catalog } from "./catalog.ts";
import { playbooksCommand } from "./command.ts";
import { checkSkills } from "./skills.ts";
import { playbookRead, playbookSave } from "./tools.ts";

export default function playbooks(host: Host): Plugin {
  const catalog = new Catalog(host);
  return {
    name: "playbooks",
    tools: [playbookRead(host, catalog), playbookSave(catalog)],
    prompt: (scope) => catalog.prompt(scope),
    context: (scope) => catalog.context(scope),
    commands: [playbooksCommand(host, catalog)],
    start: () => catalog.reload(),
    reload: () => catalog.reload(),
    check: () => checkSkills(host.deployment.folder),
  };
}
