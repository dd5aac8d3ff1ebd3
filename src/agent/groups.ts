// Tools that few tasks need come in groups, whose definitions are sent only once the model asks for them.
import type { Tool } from "./tool.ts";

/** The tools to offer. An opened group goes last, so that the provider's cached prefix stays valid. */
export function withGroups(tools: Tool[], state: { opened?: string[] }): { offered: Tool[]; opener: Tool[] } {
  const opener = tools.some(({ group }) => group) ? [openTools(tools, state)] : [];
  const opened = (state.opened ?? []).flatMap((name) => tools.filter(({ group }) => group?.name === name));
  return { offered: [...tools.filter(({ group }) => !group), ...opener, ...opened], opener };
}

function openTools(tools: Tool[], state: { opened?: string[] }): Tool {
  const groups = new Map(tools.flatMap(({ group }) => (group ? [[group.name, group.summary]] : [])));
  const names = [...groups.keys()];
  return {
    id: "builtin/open_tools",
    name: "open_tools",
    quiet: true,
    description: ["Load more tools.", ...[...groups].map((group) => group.join(": "))].join("\n"),
    parameters: { type: "object", properties: { group: { type: "string", enum: names } }, required: ["group"] },
    readOnly: true,
    trusted: true,
    policy: "allow",
    async run({ group: name }) {
      const found = tools.filter(({ group }) => group && group.name === name);
      if (!found.length) return { outcome: "failed", text: `Give one of these groups: ${names.join(", ")}.` };
      state.opened = [...new Set([...(state.opened ?? []), String(name)])];
      return { outcome: "ok", text: `You can now call: ${found.map((tool) => tool.name).join(", ")}.` };
    },
  };
}
