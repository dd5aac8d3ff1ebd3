import type { JsonObject } from "../agent/model.ts";
import type { Scope } from "../agent/scope.ts";
import type { Tool, Toolkit, ToolResult } from "../agent/toolbox.ts";
import { call } from "./calls/call.ts";
import { nameOf } from "./names.ts";
import { type Offer, resourceOffers, signInOffer, toolOffer } from "./offers.ts";
import type { Catalog } from "./servers/catalog.ts";
import type { Server } from "./servers/server.ts";

/** Made once for each catalog, so that a step costs little and `parameters` stay the same objects. */
const made = new WeakMap<Catalog | Server, Tool[]>();

function toTool(server: Server, { tool, traits, work }: Offer): Tool {
  const { settings, profile, accounts } = server;
  return {
    ...traits,
    name: nameOf(server.prefix, tool),
    id: `${settings.name}/${tool}`,
    ...(accounts && !accounts.shared && { personal: true }),
    run(args, context) {
      const send = (checked: JsonObject): Promise<ToolResult> => call(server, context, traits.readOnly, work(checked));
      return profile.call?.(args, server.foldersOf(context), send) ?? send(args);
    },
  };
}

function offersIn({ settings, profile }: Server, catalog: Catalog): Offer[] {
  const tools = catalog.tools.flatMap((listed) => {
    const offer = toolOffer(listed);
    const traits = profile.adapt ? profile.adapt(listed, offer.traits) : offer.traits;
    return traits ? [{ ...offer, traits }] : [];
  });
  const allowed = settings.allowedTools && new Set(settings.allowedTools);
  const resources = catalog.hasResources ? resourceOffers(settings.name) : [];
  return [...tools, ...resources].filter(({ tool }) => allowed?.has(tool) ?? true);
}

function toolsOf(server: Server, source: Catalog | Server, offers: () => Offer[]): Tool[] {
  const tools = made.get(source) ?? offers().map((offer) => toTool(server, offer));
  made.set(source, tools);
  return tools;
}

async function partOf(server: Server, scope: Scope): Promise<Required<Toolkit>> {
  const { name } = server.settings;
  const { catalog, locked, starting, problem, instance } = await server.view(scope);
  const tools = [
    ...(catalog ? toolsOf(server, catalog, () => offersIn(server, catalog)) : []),
    // It stays after the sign-in, since the call that asked for one is then run again.
    ...(locked ? toolsOf(server, server, () => [signInOffer(name)]) : []),
  ];
  const instructions = tools.length > 0 && (server.profile.instructions ?? catalog?.instructions);
  return {
    tools: instance ? tools.map((tool) => ({ ...tool, instance })) : tools,
    instructions: instructions ? [`About the tools of ${name}:\n${instructions}`] : [],
    problems: problem ? [problem] : [],
    starting,
  };
}

/** Every server's tools for one task. Of two with one name, the first stays. */
export async function openToolkit(servers: Server[], scope: Scope): Promise<Toolkit> {
  const parts = await Promise.all(servers.map((server) => partOf(server, scope)));
  const names = new Set<string>();
  return {
    tools: parts.flatMap((part) => part.tools).filter(({ name }) => !names.has(name) && names.add(name)),
    instructions: parts.flatMap((part) => part.instructions),
    problems: parts.flatMap((part) => part.problems),
    starting: parts.some((part) => part.starting),
  };
}
