// Lets the agent read, search and post beyond its own thread. `audience.ts` decides what it may read.

import { type Host, type Plugin, type Tool, tool } from "../../port/index.ts";
import { people, peopleParameters } from "./people.ts";
import { loadAudience } from "./places.ts";
import { lookUpPostAliases, pinPerson, post, postParameters, previewPost } from "./post.ts";
import { lookUpReadAliases, read, readParameters } from "./read.ts";
import { lookUpSearchAliases, NARROWING, search, searchParameters } from "./search.ts";
import { TITLES } from "./title-phrases.ts";

export default function chat(host: Host): Plugin {
  const online = defineTools(host);
  // `doctor`, `rules` and `rehearse` judge calls with no platform on which to look up aliases.
  const offline = online.map((one) => ({ ...one, aliasesOf: undefined, pin: undefined }));
  return {
    name: "chat",
    tools({ place }) {
      const platform = host.platform(place.platform);
      if (!platform) return { tools: offline };
      // The terminal, for one, has no channels.
      return { tools: platform.channels ? online : [] };
    },
  };
}

const defineTools = (host: Host): Tool[] => [
  tool({
    name: "read",
    title: TITLES.read(),
    mainArgument: "target",
    description: "Get the recent messages of a chat channel or thread, to catch up on or summarise what is new there.",
    parameters: readParameters,
    rareArguments: ["since", "limit", "before"],
    readOnly: true,
    aliasesOf: async (args, scope, wanted) => lookUpReadAliases(await loadAudience(host, scope), args, wanted),
    run: async (args, context) => read(host, await loadAudience(host, context), args, context),
  }),
  tool({
    name: "search",
    title: TITLES.search(),
    mainArgument: "query",
    description:
      "Find what people said, asked, mentioned, decided, agreed or discussed in chat, and your earlier answers: messages with all of a few keywords.",
    parameters: searchParameters,
    rareArguments: [...NARROWING],
    readOnly: true,
    aliasesOf: async (args, scope, wanted) => lookUpSearchAliases(await loadAudience(host, scope), args, wanted),
    run: async (args, context) => search(host, await loadAudience(host, context), args, context),
  }),
  tool({
    name: "people",
    title: TITLES.people(),
    mainArgument: "query",
    description: "Find a person, colleague or team member by name: who they are, and the id with which to tag them.",
    parameters: peopleParameters,
    readOnly: true,
    run: async ({ query }, context) => people(host, await loadAudience(host, context), query),
  }),
  tool({
    name: "post",
    title: TITLES.post(),
    mainArgument: "to",
    description:
      "Send a message to another channel or person: tell, announce, let them know. Not for your answer here.",
    parameters: postParameters,
    outward: true,
    pin: (args, scope) => pinPerson(host, args, scope),
    aliasesOf: (args, scope, wanted) => lookUpPostAliases(host, args, scope, wanted),
    preview: (args, scope) => previewPost(host, args, scope),
    run: (args, context) => post(host, args, context),
  }),
];
