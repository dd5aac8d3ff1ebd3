import { html } from "hono/html";
import { decidingRule, matches, ruleFor, type ToolRule } from "../../../agent/rules.ts";
import type { Tool } from "../../../agent/tool.ts";
import { DEFAULT_PROMPT } from "../../../bot/agents.ts";
import { isCredentialName, secretsIn } from "../../../lib/secrets.ts";
import { clip, oneLine } from "../../../lib/text.ts";
import { anyChannel, everyTool } from "../toolkit.ts";
import { count } from "../ui/format.ts";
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
const OPAQUE = ["env", "headers", "variables", "otel"];
/** Named like a credential, but a path into a payload. */
const NO_SECRET = ["threadKey"];
/** These may hold a key that nothing names as one, such as a part of a hosted server's path. */
const MAY_HOLD_A_KEY = ["url", "endpointUrl", "args"];

const withoutKeys = (text: string): string => text.replace(/[\w+=%-]{20,}/g, (word) => (/\d/.test(word) ? MASK : word));

/** Unlike `mask`, this also hides a secret that is too short to be looked for in other text. */
function masked(view: View, value: unknown, name = ""): unknown {
  if (typeof value === "string") {
    const isSecret =
      view.host.settings.secrets.includes(value) || (isCredentialName(name) && !NO_SECRET.includes(name));
    if (isSecret) return MASK;
    const rest = secretsIn("", value).reduce((text, secret) => text.replaceAll(secret, MASK), view.mask(value));
    return MAY_HOLD_A_KEY.includes(name) ? withoutKeys(rest) : rest;
  }
  if (Array.isArray(value)) return value.map((one) => masked(view, one, name));
  if (!value || typeof value !== "object") return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, one]) => [key, OPAQUE.includes(name) ? MASK : masked(view, one, key)]),
  );
}

function inForce(view: View): Html {
  // The certificates in `network` are long, and say nothing to a reader.
  const { secrets: _secrets, prompt, network, ...rest } = view.host.settings;
  const { model, limits, console, databaseUrl } = rest;
  const all = Object.entries(masked(view, { ...rest, network: { variables: network.variables } }) as object);
  const shown = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value, null, 2));
  const sections = [
    ["prompt", view.mask(prompt ?? DEFAULT_PROMPT)],
    ...all.filter(([, value]) => typeof value === "object"),
  ].map(
    ([key, value]) =>
      html`<details><summary><code>${key}</code></summary><div><pre tabindex="0">${shown(value)}</pre></div></details>`,
  );
  const pairs = Object.entries({
    Model: model.id,
    Store: databaseUrl ? "PostgreSQL" : "SQLite",
    "Step limit": count(limits.maxSteps, "step"),
    "Threads are kept": limits.retentionDays === null ? "For ever" : `For ${count(limits.retentionDays, "day")}`,
    "Private content": console.showPrivate ? "Shown in the console" : "Hidden in the console",
  }).map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`);
  const values = all
    .filter(([, value]) => value !== undefined && typeof value !== "object")
    .map(([key, value]) => html`<dt><code>${key}</code></dt><dd>${shown(value)}</dd>`);
  return html`<div class="padded columns"><div><dl class="pairs">${pairs}${values}</dl></div><div class="sections">${sections}</div></div>`;
}

function inWords(view: View, rule: ToolRule): Html {
  const { match, policy, when = {}, locked, approvers, selfApprove, outward } = rule;
  const notes = [
    ...Object.entries(when).map(([path, value]) => `when ${path} is ${JSON.stringify(value)}`),
    approvers?.length && `approved by ${approvers.join(" or ")}`,
    selfApprove === false && "needs a second person",
    locked && "locked",
    rule.private && "private results",
    outward && "outward",
  ];
  return html`<span class="text"><code>${match}</code>: ${policy}</span><small class="text">${view.mask(notes.filter(Boolean).join(" · "))}</small>`;
}

function toolTable(view: View, tools: Tool[], rules: readonly ToolRule[]): Html {
  const fixed = rules.filter(({ when }) => !when);

  /** The rules for certain arguments that come first, and then what holds for every other call. */
  function reasons(tool: Tool): Content {
    const at = rules.indexOf(decidingRule(fixed, tool, {}));
    const [deciding, before] = [rules[at], at < 0 ? rules : rules.slice(0, at)];
    const conditional = before.filter((rule) => rule.when && matches(rule.match, tool.id));
    const varies = !deciding && (tool.policyFor || tool.asksIfTainted);
    return [
      conditional.map((rule) => inWords(view, rule)),
      deciding ? inWords(view, deciding) : html`<span class="text">Its own default</span>`,
      conditional.length > 0 && html`<small>for any other call</small>`,
      varies && html`<small>It depends on the conversation</small>`,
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
        html`<code>${id}</code><small dir="auto">${clip(oneLine(view.mask(description)), 90)}</small>`,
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
      card("In force", inForce(view)),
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
    ],
  };
}

export const reload: Action = async (view) => {
  const later = await view.host.reload();
  const rest = later.length ? ` These change only at a restart: ${later.join(", ")}.` : "";
  return { note: `The agent's folder was read again.${rest}`, back: view.href("settings") };
};
