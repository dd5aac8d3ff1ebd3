import { isDeepStrictEqual } from "node:util";
import { html } from "hono/html";
import { explain, ThreadlingError } from "../../../lib/errors.ts";
import { clip, oneLine } from "../../../lib/text.ts";
import type { SettingsInForce, ToolInForce } from "../../../port/index.ts";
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

const POLICIES = { allow: ["Runs", "good"], ask: ["Asks", "warn"], deny: ["Denied", "bad"] } as const;
const MARKS = { private: "Private results", outward: "Outward" };

function settingsSummary(view: View, settings: SettingsInForce): Html {
  const { model, store, maxSteps, retentionDays, prompt } = settings;
  const all = Object.entries(settings.values);
  const shown = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value, null, 2));
  const sections = [["prompt", prompt], ...all.filter(([, value]) => typeof value === "object")].map(
    ([key, value]) =>
      html`<details><summary><code>${key}</code></summary><div><pre tabindex="0">${shown(value)}</pre></div></details>`,
  );
  const pairs = Object.entries({
    Model: model,
    Store: store,
    "Step limit": count(maxSteps, "step"),
    "Threads are kept": retentionDays === null ? "For ever" : `For ${count(retentionDays, "day")}`,
    "Private content": view.host.options.showPrivate ? "Shown in the console" : "Hidden in the console",
  }).map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`);
  const values = all
    .filter(([, value]) => value !== undefined && typeof value !== "object")
    .map(([key, value]) => html`<dt><code>${key}</code></dt><dd>${shown(value)}</dd>`);
  return html`<div class="padded columns"><div><dl class="pairs">${pairs}${values}</dl></div><div class="sections">${sections}</div></div>`;
}

type Rule = NonNullable<ToolInForce["rule"]>;

const inFile = (view: View, key: string): Html => html`<code>${view.host.mask(key)}</code> in agent.json`;

function describeRule(view: View, rule: Rule, calls?: string): Html {
  const { match, policy, locked, approvers, selfApprove, writtenAt } = rule;
  const notes = [
    calls,
    approvers?.length && `approved by ${approvers.join(" or ")}`,
    selfApprove === false && "needs a second person",
    locked && "locked",
  ];
  const said = view.host.mask(notes.filter(Boolean).join(" · "));
  return html`<div class="rule"><span class="text"><code>${view.host.mask(match)}</code>: ${policy}</span>${said && html`<small class="text">${said}</small>`}<small class="text">${inFile(view, writtenAt)}</small></div>`;
}

const conditionOf = ({ when = {} }: Rule): string =>
  `when ${Object.entries(when)
    .map(([path, value]) => `${path} is ${JSON.stringify(value)}`)
    .join(" and ")}`;

/** One badge or, if the policy depends on the arguments, one for each possible policy. */
function verdict({ conditionalRules, policy }: ToolInForce): Content {
  const others = [...new Set(conditionalRules.map((one) => one.policy))].filter((one) => one !== policy);
  const shown = (one: ToolInForce["policy"], calls = ""): Html =>
    badge(`${POLICIES[one][0]}${calls}`, POLICIES[one][1]);
  if (!others.length) return shown(policy);
  return html`<div class="verdicts">${others.map((one) => shown(one, " for some arguments"))}${shown(policy, " otherwise")}</div>`;
}

function reasons(view: View, tool: ToolInForce): Content {
  const { conditionalRules, rule, withheldBy, varies, alwaysAsks, neverAsks } = tool;
  if (withheldBy)
    return html`<span class="text">Not given to this agent</span><small class="text">${inFile(view, withheldBy)}</small>`;
  const rest = conditionalRules.length ? "for any other call" : undefined;
  return [
    conditionalRules.map((one) => describeRule(view, one.rule, conditionOf(one.rule))),
    rule
      ? describeRule(view, rule, rest)
      : html`<div class="rule"><span class="text">Its own default</span>${rest && html`<small>${rest}</small>`}</div>`,
    varies && html`<small>It depends on the conversation</small>`,
    alwaysAsks && html`<small>No rule lets it run unasked</small>`,
    neverAsks && html`<small>A rule can deny it, but it never asks</small>`,
  ];
}

function toolTable(view: View, tools: ToolInForce[]): Html {
  const markOf = ({ mark, always, writtenAt }: ToolInForce["marks"][number]): Html =>
    html`<small>${badge(`${MARKS[mark]}${always ? "" : " for some arguments"}`, "busy")} ${writtenAt && inFile(view, writtenAt)}</small>`;
  const columns: Column<ToolInForce>[] = [
    {
      label: "Tool",
      style: "main",
      cell: ({ id, description, marks }) =>
        html`<code>${id}</code><small dir="auto">${clip(oneLine(view.host.mask(description)), 90)}</small>${marks.map(markOf)}`,
    },
    { label: "Policy", cell: verdict },
    { label: "Decided by", cell: (tool) => reasons(view, tool) },
  ];
  return table(
    columns,
    tools.toSorted((a, b) => a.id.localeCompare(b.id)),
  );
}

export async function settingsPage(view: View, query: Fields): Promise<Page> {
  const { admin, directory, host, viewer } = view;
  const settings = await admin.readSettings();
  const channel = settings.channels.find((id) => id === query.channel);
  const agent = host.agents.find((name) => name === query.agent);
  const tools = await admin.listTools(viewer.person, { channel, agent });
  // The settings do not say on which platform a channel is.
  const platform = host.platforms[0] ?? "";
  const places: Options = await Promise.all(
    settings.channels.map(async (id) => [id, await directory.channel({ platform, channel: id })]),
  );
  const named: Options = host.agents.map((name) => [name, name]);
  const chooser = html`<form class="padded fields" action="${view.href("settings")}">
${select("Channel", "channel", [["", "Any other"], ...places], channel)}
${select("Agent", "agent", [["", "The channel's"], ...named], agent)}
<button>Show rules</button></form>`;

  return {
    title: "Settings",
    lead: "What is in force, without secrets or values from the environment. To change it, edit the agent's folder and reload.",
    actions: action(view.href("reload"), "Reload", {}, { style: "primary" }),
    body: [
      card("In force", settingsSummary(view, settings)),
      card(
        "Tools and rules",
        [
          places.length + named.length > 0 && chooser,
          tools.length ? toolTable(view, tools) : empty("No tools", "Add a server under `servers` in agent.json."),
        ],
        html`<small>The first rule that fits a call decides it</small>`,
      ),
    ],
  };
}

export const reload: Action = async (view) => {
  const read = async (): Promise<Record<string, unknown>> => {
    const { values, prompt } = await view.admin.readSettings();
    return { ...values, prompt };
  };
  const before = await read();
  const later = await view.admin.reload().catch((error: unknown) => {
    throw new ThreadlingError("settings", "The reload failed, so the old settings still hold.", explain(error));
  });
  const after = await read();
  const changed = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  const note = [
    "The agent's folder was read again.",
    changed.length
      ? `Changed: ${changed.map((key) => `\`${key}\``).join(", ")}.`
      : "No setting that is shown here has changed.",
    later.length > 0 && `These change only at a restart: ${later.join(", ")}.`,
  ];
  return { note: note.filter(Boolean).join(" "), back: view.href("settings") };
};
