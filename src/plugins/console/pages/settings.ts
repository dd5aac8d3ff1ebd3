import { html } from "hono/html";
import { matches, ruleFor, type ToolRule } from "../../../agent/rules.ts";
import type { Tool } from "../../../agent/toolbox.ts";
import { isCredentialName, secretsIn } from "../../../config/secrets.ts";
import type { Settings } from "../../../config/settings.ts";
import { clip, oneLine } from "../../../util/text.ts";
import { anyChannel, everyTool } from "../toolkit.ts";
import { count, whole } from "../ui/format.ts";
import type { Page } from "../ui/layout.ts";
import {
  action,
  badge,
  type Column,
  type Content,
  card,
  empty,
  type Html,
  type Options,
  select,
  table,
} from "../ui/parts.ts";
import type { Action, Fields, View } from "../view.ts";

const MASK = "[secret]";
const POLICIES = { allow: ["Runs", "good"], ask: ["Asks", "warn"], deny: ["Denied", "bad"] } as const;
/** Any value in these may be a credential, whatever it is called. */
const OPAQUE = ["env", "headers"];
/** Named like a credential, but a path into a payload. */
const NO_SECRET = ["threadKey"];

/** Unlike `mask`, this also hides a secret that is too short to be looked for in other text. */
function masked(view: View, value: unknown, name = ""): unknown {
  if (typeof value === "string") {
    const isSecret =
      view.host.settings.secrets.includes(value) || (isCredentialName(name) && !NO_SECRET.includes(name));
    return isSecret
      ? MASK
      : secretsIn("", value).reduce((text, secret) => text.replaceAll(secret, MASK), view.mask(value));
  }
  if (Array.isArray(value)) return value.map((one) => masked(view, one));
  if (!value || typeof value !== "object") return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, one]) => [key, OPAQUE.includes(name) ? MASK : masked(view, one, key)]),
  );
}

function inForce(view: View): Html {
  const { secrets: _secrets, network: _network, prompt, ...shown } = view.host.settings;
  const sections = Object.entries(masked(view, shown) as object).filter(([, value]) => value !== undefined);
  const isShort = ([, value]: [string, unknown]): boolean =>
    JSON.stringify(value).length < 3 || typeof value !== "object";
  const long = [...(prompt ? [["prompt", view.mask(prompt)]] : []), ...sections.filter((one) => !isShort(one))].map(
    ([key, value]) =>
      html`<details><summary><code>${key}</code></summary><div><pre tabindex="0">${typeof value === "string" ? value : JSON.stringify(value, null, 2)}</pre></div></details>`,
  );
  const short = sections
    .filter(isShort)
    .map(
      ([key, value]) =>
        html`<dt><code>${key}</code></dt><dd>${typeof value === "object" ? "none" : String(value)}</dd>`,
    );
  return html`<div class="padded columns"><div class="stack">${long}</div><div><dl class="pairs">${short}</dl></div></div>`;
}

function atAGlance({ model, limits, access, databaseUrl, console }: Settings): Html {
  const pairs = {
    Model: model.id,
    Store: databaseUrl ? "PostgreSQL" : "SQLite",
    Admins: access.admins.length ? whole(access.admins.length) : "None are listed",
    "Step limit": count(limits.maxSteps, "step"),
    "Threads are kept": limits.retentionDays === null ? "For ever" : `For ${count(limits.retentionDays, "day")}`,
    "DMs and private channels": console.showPrivate ? "Shown in the console" : "Hidden in the console",
  };
  return html`<dl class="padded pairs">${Object.entries(pairs).map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

function toolTable(view: View, tools: Tool[], rules: readonly ToolRule[]): Html {
  const fixed = rules.filter(({ when }) => !when);
  const spelled = (rule: ToolRule): Html =>
    html`<code>${view.mask(JSON.stringify(rule, null, 1).replace(/\s*\n\s*/g, " "))}</code>`;

  /** The rules for certain arguments that come first, and then what holds for every other call. */
  function reasons(tool: Tool): Content {
    const { match } = ruleFor(fixed, tool, {});
    const deciding = fixed.find((rule) => rule.match === match && matches(match, tool.id));
    const before = rules
      .slice(0, deciding && rules.indexOf(deciding))
      .filter((rule) => rule.when && matches(rule.match, tool.id));
    const varies = tool.policyFor || tool.asksIfTainted ? ", which depends on the conversation" : "";
    return [
      before.map((rule) => html`<span class="text">${spelled(rule)}</span>`),
      html`<span class="text">${before.length > 0 && html`<small>Otherwise</small>`}${deciding ? spelled(deciding) : `Its own default${varies}`}</span>`,
      tool.alwaysAsks && html`<small>No rule lets it run unasked</small>`,
    ];
  }
  function policy(tool: Tool): Content {
    const [label, tone] = POLICIES[ruleFor(fixed, tool, {}).policy];
    return badge(label, tone);
  }
  const columns: Column<Tool>[] = [
    {
      label: "Tool",
      style: "main",
      cell: ({ id, description }) =>
        html`<code>${id}</code><small dir="auto">${clip(oneLine(view.mask(description)), 110)}</small>`,
    },
    { label: "Policy", cell: policy },
    { label: "Decided by", cell: reasons },
  ];
  return table(
    columns,
    tools.toSorted((a, b) => a.id.localeCompare(b.id)),
  );
}

export async function settingsPage(view: View, query: Fields): Promise<Page> {
  const { host, directory } = view;
  const { channels, agents } = host.settings;
  const anywhere = anyChannel(view);
  const [channel, name] = [
    Object.keys(channels).find((id) => id === query.channel),
    Object.keys(agents).find((one) => one === query.agent),
  ];
  const place = channel ? { ...anywhere, channel } : anywhere;
  const agent = host.agentAt(place, name);
  const { tools } = await everyTool(view, agent, place);
  const places: Options = await Promise.all(
    Object.keys(channels).map(async (id) => [id, await directory.channel({ ...anywhere, channel: id })]),
  );
  const named: Options = Object.keys(agents).map((one) => [one, one]);
  const chooser = html`<form class="padded fields" action="${view.href("settings")}">
${select("Channel", "channel", [["", "Any other"], ...places], channel)}
${select("Agent", "agent", [["", "The channel's"], ...named], name)}
<button>Show rules</button></form>`;

  return {
    title: "Settings",
    lead: "What is in force, with secrets masked. To change it, edit the agent's folder and reload.",
    actions: action(view.href("reload"), "Reload", {}, "primary"),
    body: [
      card("At a glance", atAGlance(host.settings)),
      card(
        "Tools and rules",
        [
          places.length + named.length > 0 && chooser,
          tools.length
            ? toolTable(view, tools, agent.rules)
            : empty("No tools", "Add a server under `servers` in agent.json."),
        ],
        html`<small>The first rule that fits a call decides it</small>`,
      ),
      card("All settings", inForce(view)),
    ],
  };
}

export const reload: Action = async (view) => {
  const later = await view.host.reload();
  const rest = later.length ? ` These change only at a restart: ${later.join(", ")}.` : "";
  return { note: `The agent's folder was read again.${rest}`, back: view.href("settings") };
};
