// Polls the health of the parts that emit no events: connections, tool servers, budgets and the settings.
import { type Check, fault, faultFrom, ok, warning } from "../../lib/check.ts";
import { every } from "../../lib/every.ts";
import { MINUTE, SECOND } from "../../lib/limits.ts";
import { mask } from "../../lib/text.ts";
import { within } from "../../lib/time.ts";
import type { ToolServers } from "../../mcp/index.ts";
import type { Budget, PartHealth } from "../../port/admin.ts";
import type { Plugin } from "../../port/plugin.ts";
import { loadParts, type Parts, type StoredPart, toPartHealth } from "../../store/health.ts";
import { listHidden } from "../host/admin/settings.ts";
import { listActiveAutomations, postsIn } from "./automations.ts";
import { hasBudgets, judgeBudget } from "./budgets.ts";
import { configuredModels, idOfModel, nameOfModel } from "./models.ts";
import { assignNotice, type NoticeDependencies, queueNotices } from "./notices.ts";

const SYNC_MS = 5 * SECOND;
/** A platform that has never connected is taken to be connecting for this long after the start. */
const CONNECTING_MS = 10 * SECOND;
/** How long a reader waits for the tool servers to be tried. */
const PROBE_WAIT_MS = SECOND;
const LOCAL = { isLocal: true };
const SETTINGS = "agent.json";

interface Dependencies extends NoticeDependencies {
  servers: Pick<ToolServers, "probe" | "findings">;
  plugins: readonly Plugin[];
  listBudgets(): Promise<Budget[]>;
}

export class HealthMonitor {
  readonly #deps: Dependencies;
  readonly #startedAt = performance.now();
  readonly #wereConnected = new Set<string>();
  #settings: Check = ok(SETTINGS, "In force");
  #noticesAt = 0;

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  /** Starts the periodic jobs, and returns the function that stops them. */
  start(): () => void {
    const { log, servers } = this.#deps;
    const sampleHealth = (): void => {
      void servers.probe();
      this.#sample();
    };
    const storeHealth = async (): Promise<unknown> => this.#sync();
    const tellAdmins = (): Promise<void> => this.#tellAdmins();
    this.#forgetRemoved();
    const chores = [
      every(SECOND, log, sampleHealth),
      every(SYNC_MS, log, storeHealth),
      every(SYNC_MS, log, tellAdmins),
    ];
    return () => {
      for (const stop of chores) stop();
    };
  }

  /** `left` lists the changes that need a restart. */
  reloaded(left: string[]): void {
    const detail = `These changes are not in force yet: ${left.join("; ")}.`;
    this.#settings = left.length ? warning(SETTINGS, detail, "Restart the bot.") : ok(SETTINGS, "In force");
    this.#forgetRemoved();
    this.#sync().catch(() => {});
  }

  reloadFailed(error: unknown): void {
    const { detail, remedy } = faultFrom(SETTINGS, error);
    const cause = `The reload failed, and the old settings still hold. ${detail}`;
    this.#settings = fault(SETTINGS, cause, `${remedy || "Correct that."} Then reload.`);
    this.#sample();
  }

  /**
   * Returns the health record, including this replica's newest reports. With `probe`, the tool servers are probed
   * first.
   */
  async read({ probe = false } = {}): Promise<PartHealth[]> {
    const { db, servers, settings } = this.#deps;
    if (probe) await within(PROBE_WAIT_MS, servers.probe({ now: true }));
    // A store that refuses writes, as on a full disk, can still be read. The periodic sync logs the failed write.
    const parts = await this.#sync().catch(async () => (await loadParts(db)).parts);
    const recorded = Object.values(parts).map((part) => toPartHealth(part));
    const named = (kind: string, name: string): PartHealth => ({ kind, name: mask(name, listHidden(settings)) });
    const silent = [
      ...this.#deps.platforms.map(({ name }) => named("platform", name)),
      ...configuredModels(settings).map((model) => named("model", nameOfModel(model))),
      ...settings.servers.map(({ name }) => named("server", name)),
    ].filter(({ kind, name }) => !recorded.some((part) => part.kind === kind && part.name === name));
    return [...recorded, ...silent];
  }

  #forgetRemoved(): void {
    const { health, settings, platforms } = this.#deps;
    const namesOf = (parts: readonly { name: string }[]): string[] => parts.map(({ name }) => name);
    health.keepOnly("platform", namesOf(platforms));
    health.keepOnly("server", namesOf(settings.servers));
    health.keepOnly("model", configuredModels(settings).map(idOfModel));
  }

  /** Reports the state of connections, tool servers and settings. Makes no query or request. */
  #sample(): void {
    const { health, platforms, servers } = this.#deps;
    for (const platform of platforms) {
      const { name } = platform;
      const { ok: isUp, detail = "Not connected." } = platform.health?.() ?? { ok: true };
      if (isUp) this.#wereConnected.add(name);
      if (!this.#wereConnected.has(name) && performance.now() - this.#startedAt < CONNECTING_MS) continue;
      const remedy = "The bot keeps trying to connect. If this lasts, `threadling doctor` finds the cause.";
      health.report("platform", isUp ? ok(name, "Connected") : fault(name, detail, remedy), LOCAL);
    }
    for (const finding of servers.findings) health.report("server", finding, LOCAL);
    health.report("settings", this.#settings, LOCAL);
  }

  async #sync(): Promise<Parts> {
    const { health, settings, plugins, listBudgets } = this.#deps;
    this.#sample();
    const budgets = (hasBudgets(settings) ? await listBudgets() : []).map(judgeBudget);
    health.keepOnly(
      "budget",
      budgets.map(([, { id }]) => id),
    );
    for (const [finding, about] of budgets) health.report("budget", finding, about);

    const parts = await health.sync();
    if (!Object.values(parts).some(({ source }) => source)) return parts;
    const active = await listActiveAutomations(plugins);
    // A part is dropped once its automation is paused, removed, or moved to another channel.
    const isUnneeded = ({ source, place }: StoredPart): boolean =>
      source !== undefined && !active.some((one) => one.source === source && (!place || postsIn(one, place)));
    return Object.values(parts).some(isUnneeded) ? health.forget(isUnneeded) : parts;
  }

  async #tellAdmins(): Promise<void> {
    const { health, settings } = this.#deps;
    if (!settings.access.admins.length || performance.now() < this.#noticesAt) return;
    const parts = await health.sync((latest) => assignNotice(latest, this.#deps));
    if (!(await queueNotices(parts, this.#deps))) this.#noticesAt = performance.now() + MINUTE;
  }
}
