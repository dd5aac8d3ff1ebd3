import { html } from "hono/html";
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

function inForce(view: View, settings: SettingsInForce): Html {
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

function inWords(view: View, rule: ToolInForce["conditionalRules"][number]): Html {
  const { match, policy, when = {}, locked, approvers, selfApprove, outward } = rule;
  const notes = [
    ...Object.entries(when).map(([path, value]) => `when ${path} is ${JSON.stringify(value)}`),
    approvers?.length && `approved by ${approvers.join(" or ")}`,
    selfApprove === false && "needs a second person",
    locked && "locked",
    rule.private && "private results",
    outward && "outward",
  ];
  return html`<span class="text"><code>${match}</code>: ${policy}</span><small class="text">${view.host.mask(notes.filter(Boolean).join(" · "))}</small>`;
}

function toolTable(view: View, tools: ToolInForce[]): Html {
  const reasons = ({ conditionalRules, rule, varies, alwaysAsks }: ToolInForce): Content => [
    conditionalRules.map((one) => inWords(view, one)),
    rule ? inWords(view, rule) : html`<span class="text">Its own default</span>`,
    conditionalRules.length > 0 && html`<small>for any other call</small>`,
    varies && html`<small>It depends on the conversation</small>`,
    alwaysAsks && html`<small>No rule lets it run unasked</small>`,
  ];
  const columns: Column<ToolInForce>[] = [
    {
      label: "Tool",
      style: "main",
      cell: ({ id, description }) =>
        html`<code>${id}</code><small dir="auto">${clip(oneLine(description), 90)}</small>`,
    },
    { label: "Policy", cell: ({ policy }) => badge(POLICIES[policy][0], POLICIES[policy][1]) },
    { label: "Decided by", cell: reasons },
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
    actions: action(view.href("reload"), "Reload", {}, "primary"),
    body: [
      card("In force", inForce(view, settings)),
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
  const later = await view.admin.reload();
  const rest = later.length ? ` These change only at a restart: ${later.join(", ")}.` : "";
  return { note: `The agent's folder was read again.${rest}`, back: view.href("settings") };
};
