import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Metrics } from "../bot/metrics.ts";
import type { Settings } from "../config/settings.ts";
import { hasBearer, type Route, respond } from "../lib/http.ts";
import { SECOND } from "../lib/limits.ts";
import type { PartHealth } from "../port/admin.ts";
import { backlogOf } from "../store/backlog.ts";
import type { Db } from "../store/schema.ts";
import { isFromThisMachine } from "./local-caller.ts";

const buckets = [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];

/** Counters and histograms are this process's own; the gauges describe the whole store. */
export function createMetrics(
  db: Db,
  { publicUrl, metricsToken }: Settings["http"],
  readHealth: () => Promise<PartHealth[]>,
): Metrics & { route: Route } {
  const registry = new Registry();
  const named = (name: string, help: string, ...labelNames: string[]) => ({
    name: `threadling_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const runs = new Counter(named("runs_total", "Runs by how they ended.", "outcome"));
  const tokens = new Counter(named("tokens_total", "Model tokens.", "direction"));
  const cachedTokens = new Counter(named("cached_tokens_total", "Those input tokens that came from a cache."));
  const cost = new Counter(named("cost_total", "Cost, in the unit of the models' prices.", "model"));
  const unpriced = new Counter(named("unpriced_tokens_total", "Tokens of models that have no price.", "model"));
  const feedback = new Counter(named("feedback_total", "Thumbs on the bot's messages.", "vote"));
  const errors = new Counter(named("platform_errors_total", "Sends that failed.", "platform", "code"));
  const firstWord = new Histogram({
    ...named("first_word_seconds", "From a model request to its first word."),
    buckets,
  });
  const requests = new Histogram({ ...named("model_request_seconds", "Whole model requests."), buckets });
  const tools = new Histogram({ ...named("tool_call_seconds", "Tool calls.", "server", "outcome"), buckets });
  const waits = new Gauge(named("waits", "Open waits.", "kind"));
  const outboxAge = new Gauge(named("outbox_oldest_seconds", "Age of the oldest message still to be sent."));
  const undeliverable = new Gauge(named("outbox_undeliverable", "Messages that were given up."));
  const ofParts = (name: string, help: string): Gauge => new Gauge(named(name, help, "kind", "part"));
  const status = ofParts("part_status", "0 with no known problem, 1 with a warning, 2 when broken.");
  const problemAge = ofParts("part_problem_seconds", "For how long it has had its problem, or 0.");
  const lastSuccess = ofParts("part_last_success_timestamp_seconds", "When it last worked.");

  function setHealth(parts: PartHealth[]): void {
    for (const gauge of [status, problemAge, lastSuccess]) gauge.reset();
    const levelOf = ({ problem, failure }: PartHealth): number => (!problem ? 0 : failure?.status === "fault" ? 2 : 1);
    // Masking can give two parts one name, and then the worse one counts.
    for (const part of parts.toSorted((a, b) => levelOf(a) - levelOf(b))) {
      const { kind, name, problem, success } = part;
      const labels = { kind, part: name };
      status.set(labels, levelOf(part));
      problemAge.set(labels, problem ? Math.max(0, Date.now() - problem.since) / SECOND : 0);
      if (success) lastSuccess.set(labels, success.at / SECOND);
    }
  }

  const route: Route = {
    method: "GET",
    path: "/metrics",
    async handle(request, response) {
      if (!(metricsToken ? hasBearer(request, metricsToken) : !publicUrl && isFromThisMachine(request))) {
        return respond(response, 401, { error: "Set METRICS_TOKEN, and send it as a bearer token." });
      }
      const [backlog, parts] = await Promise.all([backlogOf(db), readHealth()]);
      setHealth(parts);
      waits.reset();
      for (const { kind, count } of backlog.waits) waits.set({ kind }, count);
      outboxAge.set(backlog.oldestPending ? Math.max(0, Date.now() - backlog.oldestPending) / SECOND : 0);
      undeliverable.set(backlog.undeliverable);
      response.writeHead(200, { "content-type": registry.contentType }).end(await registry.metrics());
    },
  };

  return {
    route,
    run: (outcome) => runs.inc({ outcome }),
    firstWord: (ms) => firstWord.observe(ms / SECOND),
    modelRequest(ms, usage, model) {
      const { input, output, cached = 0 } = usage;
      if (usage.cost === undefined) unpriced.inc({ model }, input + output);
      else cost.inc({ model }, usage.cost);
      cachedTokens.inc(cached);
      requests.observe(ms / SECOND);
      tokens.inc({ direction: "input" }, input);
      tokens.inc({ direction: "output" }, output);
    },
    toolCall: (server, outcome, ms) => tools.observe({ server, outcome }, ms / SECOND),
    feedback: (vote) => feedback.inc({ vote }),
    platformError: (platform, code) => errors.inc({ platform, code }),
  };
}
