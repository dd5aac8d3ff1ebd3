// The icon and the stylesheet are strings, so that the build needs no step for assets.

export const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect width="24" height="24" rx="6" \
fill="#5551dc"/><path d="M6.5 7h11M8 7v7a3 3 0 0 0 3 3h6.5M8 9a3 3 0 0 0 3 3h4" fill="none" stroke="#fff" \
stroke-width="1.8" stroke-linecap="round"/></svg>`;

export const STYLE = `
:root {
  --page: #f6f7f9; --card: #fff; --sunk: #f2f3f6; --line: #e2e4ea; --text: #1a1c24; --dim: #5e6473;
  --accent: #4f4bd6; --bar: #7d7aec; --on-accent: #fff; --good: #14713f; --warn: #8f5500; --bad: #c02a35;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1015; --card: #181a21; --sunk: #21232c; --line: #2b2e39; --text: #e8e9ee; --dim: #9ca2b2;
    --accent: #a5a3ff; --bar: #7572e6; --on-accent: #14132e; --good: #5fd18f; --warn: #f0b955; --bad: #ff8790;
  }
}
.good { --tone: var(--good); } .warn { --tone: var(--warn); } .bad { --tone: var(--bad); }
.busy { --tone: var(--accent); } .quiet { --tone: var(--dim); }

* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 14px/1.5 system-ui, -apple-system, "Segoe UI", sans-serif; }
h1, h2, h3, p, ol, ul, dl, dd, pre, form { margin: 0; padding: 0; }
h1 { font-size: 22px; line-height: 1.3; font-weight: 650; letter-spacing: -.015em; overflow-wrap: anywhere; }
h2 { font-size: 14px; font-weight: 600; }
h3 { font-size: 12px; font-weight: 600; color: var(--dim); }
ol, ul { list-style: none; }
a { color: var(--accent); text-decoration: none; }
a:hover { text-decoration: underline; }
small { font-size: 12.5px; color: var(--dim); }
small a { color: inherit; }
code, pre { font: 12.5px/1.55 ui-monospace, "SF Mono", Menlo, Consolas, monospace; overflow-wrap: anywhere; }
p code, small code, dd code { padding: 1px 4px; border-radius: 4px; background: var(--sunk); color: var(--text); }
pre { padding: 10px 12px; border-radius: 6px; background: var(--sunk); max-height: 26em; overflow: auto; }
pre, .text { white-space: pre-wrap; overflow-wrap: anywhere; unicode-bidi: plaintext; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
[tabindex="-1"]:focus-visible { outline: 0; }
.skip { position: absolute; left: 8px; top: -48px; padding: 8px 12px; border-radius: 6px; background: var(--card); }
.skip:focus { top: 8px; }

.top { background: var(--card); border-bottom: 1px solid var(--line); }
.top > div, main { max-width: 1180px; margin: 0 auto; padding: 0 24px; }
.top > div { display: flex; flex-wrap: wrap; align-items: center; column-gap: 28px; }
.brand { display: flex; align-items: center; gap: 9px; min-height: 54px; font-size: 15px; font-weight: 650; }
.top nav { display: flex; gap: 22px; }
.top nav a { padding: 17px 0 14px; border-bottom: 2px solid transparent; color: var(--dim); font-weight: 500; text-decoration: none; }
.top nav a:hover, .top nav [aria-current=page] { color: var(--text); }
.top nav [aria-current=page] { border-color: var(--accent); }
.viewer { display: flex; align-items: center; gap: 12px; margin-left: auto; }
main { display: grid; grid-template-columns: minmax(0, 1fr); gap: 16px; padding-block: 26px 56px; }
.heading { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: 12px 20px; margin-bottom: 4px; }
.heading > :first-child { flex: 1 1 320px; min-width: 0; }
.heading p { margin-top: 4px; color: var(--dim); }
.outside .top { background: none; border: 0; margin-top: 14vh; }
.outside .top > div { justify-content: center; }
.outside main { width: min(460px, 100% - 32px); margin-top: 8px; padding: 30px; border: 1px solid var(--line); border-radius: 12px; background: var(--card); }
.outside .heading { gap: 0; margin: 0; }
.outside button { width: 100%; min-height: 40px; }

button, .button, select, input { min-height: 34px; padding: 5px 12px; border: 1px solid var(--line); border-radius: 7px; background: var(--card); color: var(--text); font: inherit; }
button, .button { display: inline-flex; align-items: center; justify-content: center; gap: 6px; font-weight: 500; white-space: nowrap; cursor: pointer; }
button:hover, .button:hover { background: var(--sunk); text-decoration: none; }
button.primary { border-color: var(--accent); background: var(--accent); color: var(--on-accent); }
button.danger { border-color: var(--bad); color: var(--bad); }
.button.inactive { background: none; opacity: .35; cursor: default; }
.inactive::before { content: attr(data-label); }
.buttons { display: flex; flex-wrap: wrap; align-items: center; gap: 8px; }
.tabs { display: flex; flex-wrap: wrap; padding: 3px; border: 1px solid var(--line); border-radius: 8px; background: var(--sunk); }
.tabs a { padding: 3px 11px; border-radius: 5px; color: var(--dim); font-size: 13px; text-decoration: none; }
.tabs [aria-current=true] { background: var(--card); color: var(--text); box-shadow: 0 1px 2px #0002; }
.search { display: flex; gap: 8px; }
.search input { flex: 1; min-width: 0; }
.filters { display: grid; gap: 12px; }
.fields { display: grid; grid-template-columns: repeat(auto-fill, minmax(130px, 1fr)); align-items: end; gap: 10px; }
.field label { display: block; margin-bottom: 3px; color: var(--dim); font-size: 12px; }
.field select, .field input { width: 100%; height: 34px; padding-inline: 7px; font-size: 13px; }

.card, .stat { min-width: 0; border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
.card > header { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: 6px 12px; padding: 14px 18px 10px; }
.padded { padding: 4px 18px 18px; }
.columns, .stats { display: grid; gap: 16px; grid-template-columns: repeat(auto-fit, minmax(min(var(--least, 400px), 100%), 1fr)); }
.stats { --least: 150px; }
.stat { display: grid; align-content: start; padding: 14px 18px; }
.stat > span, .stat > span a { color: var(--dim); font-size: 13px; }
.stat strong { font-size: 24px; font-weight: 620; letter-spacing: -.02em; overflow-wrap: anywhere; }
.empty { padding: 40px 24px 44px; text-align: center; }
.empty p { max-width: 54ch; margin: 4px auto 0; color: var(--dim); }
.note, .problem { padding: 11px 16px; border-radius: 8px; border: 1px solid color-mix(in srgb, var(--tone) 35%, transparent); background: color-mix(in srgb, var(--tone) 8%, var(--card)); }
.note { --tone: var(--accent); } .problem { --tone: var(--bad); }
.notice { position: fixed; inset: auto 14px 16px; z-index: 1; width: fit-content; max-width: min(640px, 100% - 28px); max-height: 45vh; overflow: auto; padding: 6px 6px 6px 16px; border: 1px solid var(--tone); border-left-width: 4px; border-radius: 8px; background: var(--card); color: var(--text); box-shadow: 0 6px 24px #0004; }
.notice[open] { display: flex; align-items: start; gap: 10px; }
.notice p { align-self: center; padding-block: 6px; } .notice button { border: 0; font-size: 16px; }
main:has(.notice) { padding-bottom: 120px; }
.confirm { width: min(420px, 100% - 28px); padding: 18px; border: 1px solid var(--line); border-radius: 10px; background: var(--card); color: var(--text); }
.confirm::backdrop { background: #0006; }
body:has(:popover-open) { pointer-events: none; } .confirm { pointer-events: auto; }
.confirm p.text { width: auto; max-width: none; margin-bottom: 14px; }
.badge { display: inline-block; padding: 1px 9px; border-radius: 99px; background: color-mix(in srgb, var(--tone) 12%, transparent); color: var(--tone); font-size: 12px; font-weight: 550; white-space: nowrap; }
.badges { display: inline-flex; flex-wrap: wrap; gap: 3px 4px; vertical-align: middle; }
small time { white-space: nowrap; }
.nested { margin-left: 4px; padding-left: 14px; border-left: 2px solid var(--line); }
.thumb { width: 14px; height: 14px; margin-left: 2px; vertical-align: -2px; fill: var(--tone); }
.thumb.down { rotate: 180deg; }
.more { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: 8px; padding: 12px 18px; border-top: 1px solid var(--line); color: var(--dim); }

table { width: 100%; border-collapse: collapse; }
th, td { padding: 9px 12px; text-align: left; white-space: nowrap; }
th:first-child, td:first-child { padding-left: 18px; } th:last-child, td:last-child { padding-right: 18px; }
th { color: var(--dim); font-size: 12px; font-weight: 500; }
td { border-top: 1px solid var(--line); }
td small { display: block; }
td .text { display: block; width: max-content; max-width: 300px; }
.main { width: 100%; min-width: 180px; white-space: normal; overflow-wrap: anywhere; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
th.actions span { position: absolute; clip-path: inset(50%); }
td.actions > .buttons { flex-wrap: nowrap; justify-content: end; }
.title { color: var(--text); font-weight: 520; }
.private { color: var(--dim); font-style: italic; font-weight: 400; }
td time { color: var(--dim); }

@media (min-width: 861px) {
  /* Fixed widths line up the columns of the separate tables on Waiting and on Automation. */
  .waits [data-label="Waits for"], .waits [data-label=Age] { min-width: 120px; }
  .waits td .text { width: 200px; }
  td:is([data-label$=" run"], [data-label=State]:has(+ .actions)) { min-width: clamp(120px, 14vw, 215px); white-space: normal; }
  td[data-label=Actions] { min-width: 365px; }
}

.chart { padding: 6px 18px 12px 62px; }
.chart svg { display: block; overflow: visible; }
.chart line { stroke: var(--line); } .chart text { fill: var(--dim); font-size: 11px; }
.slot { fill: transparent; } g:hover .slot { fill: var(--sunk); }
.bar { fill: var(--tone, var(--bar)); }
.key::before, .health li::before { content: ""; display: inline-block; width: 8px; height: 8px; border-radius: 50%; background: var(--tone, var(--bar)); }
.key::before { margin: 0 5px 0 10px; }
.meter { display: block; width: 180px; } .meter rect { fill: var(--sunk); } .meter rect + rect { fill: var(--tone); }
.share { display: flex; align-items: center; gap: 10px; min-width: 230px; font-variant-numeric: tabular-nums; }
.period { display: flex; flex-wrap: wrap; gap: 12px 36px; }
.period .fields { display: flex; flex-wrap: wrap; } .period .field { flex: 1 1 136px; }
.meter.busy rect + rect { fill: var(--bar); }
.health { --least: 250px; gap: 22px 32px; }
.health li { position: relative; margin-top: 7px; padding-left: 16px; overflow-wrap: anywhere; }
.health li::before { position: absolute; left: 0; top: 7px; }
.health small { margin-left: 4px; }
.all-well { color: var(--tone); font-weight: 550; }
.all-well::before { content: "✓" / ""; margin-right: 7px; }
.problems li { display: grid; gap: 3px; padding: 12px 18px 14px 15px; border-top: 1px solid var(--line); border-left: 3px solid var(--tone); overflow-wrap: anywhere; }
.problems li:last-child { border-bottom-left-radius: 9px; }
.problems h3 { font-size: 14px; color: var(--text); }
.problems .badge { margin-left: 4px; }
.problems p { max-width: 100ch; }

.timeline > li { position: relative; display: grid; grid-template-columns: minmax(0, 1fr); gap: 8px; margin-left: 5px; padding: 0 0 22px 24px; border-left: 2px solid var(--line); }
.timeline > li:last-child { padding-bottom: 0; border-color: transparent; }
.timeline > li::before { content: ""; position: absolute; left: -9px; top: 2px; width: 16px; height: 16px; border: 3px solid var(--card); border-radius: 50%; background: var(--tone); }
.timeline li > header { display: flex; flex-wrap: wrap; align-items: baseline; gap: 2px 10px; }
.timeline h3 { color: var(--text); font-size: 14px; }
.timeline li > header time { margin-left: auto; color: var(--dim); font-size: 12px; font-variant-numeric: tabular-nums; }
details { border: 1px solid var(--line); border-radius: 8px; }
summary { padding: 8px 12px; border-radius: 8px; cursor: pointer; overflow-wrap: anywhere; }
summary > * { margin-right: 6px; }
summary small { display: inline-block; }
summary code { font-weight: 600; }
details > div { display: grid; grid-template-columns: minmax(0, 1fr); gap: 6px; padding: 0 12px 12px; }
.sections { display: grid; grid-template-columns: repeat(auto-fill, minmax(150px, 1fr)); align-content: start; gap: 8px; }
.sections summary { padding-inline: 8px 0; } .sections summary code { margin: 0; }
.sections [open] { grid-column: 1 / -1; }
.rule + .rule { margin-top: 8px; }
.verdicts { display: grid; justify-items: start; gap: 4px; }
.pairs { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 6px 24px; }
.pairs dt { color: var(--dim); } .pairs dd { overflow-wrap: anywhere; }

@media (max-width: 1000px) { .viewer small { display: none; } }
@media (max-width: 860px) {
  .top > div, main { padding-inline: 14px; }
  .top nav { order: 3; flex-wrap: wrap; justify-content: space-between; gap: 0 6px; width: 100%; font-size: 12px; }
  .top nav a { padding: 12px 0; }
  .stats { gap: 10px; }
  .stat { padding: 12px 14px; } .stat strong { font-size: 20px; }
  .timeline li > header small { order: 1; width: 100%; }
  thead { position: absolute; clip-path: inset(50%); width: 1px; overflow: hidden; }
  table, tbody, thead { display: block; }
  tbody tr { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 14px; padding: 12px 16px; border-top: 1px solid var(--line); }
  .card > table:first-child tbody tr:first-child { border: 0; }
  td, td:first-child, td:last-child { padding: 0; border: 0; font-size: 13px; white-space: normal; }
  td.main { font-size: 14px; } td.actions { width: 100%; } td:empty { display: none; }
  td.actions > .buttons { flex-wrap: wrap; justify-content: start; margin-top: 4px; }
  /* Delete is on the right and its confirmation on the left, so that a double tap cannot hit both. */
  form:has(.confirm) { margin-left: auto; }
  td:not(.main, .actions, :has(.badge, .meter))::before { content: attr(data-label) " "; color: var(--dim); }
  td time { color: inherit; }
  td .text { width: auto; max-width: none; } td > .text:only-child { display: inline; }
  td:has(.rule) { width: 100%; }
  .meter { width: 110px; } .share { min-width: 0; } .period .fields { flex: 1 1 300px; }
  button, .button, .field select, .field input { min-height: 40px; }
}
`;
