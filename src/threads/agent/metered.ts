import { tokensIn } from "../../agent/compaction.ts";
import type { Model, ModelRequest } from "../../agent/model.ts";
import type { Task } from "../../store/records.ts";
import { addUsage } from "../../store/usage.ts";
import { assertBudget, senderOf } from "../rules/budget.ts";
import type { Run } from "../run/run.ts";

const estimate = ({ messages }: ModelRequest): number => messages.reduce((sum, { text }) => sum + tokensIn(text), 0);

/** The model, held to the budgets and counted against them. */
export function meteredModel(run: Run, task: Task): Model {
  const { db, settings, model, metrics } = run.bot;
  const sender = senderOf(run.place, task.starter?.id ?? task.source ?? "");
  const charge = (tokens: number): void => run.stage((trx) => addUsage(trx, sender, tokens));

  return {
    async *stream(request, signal) {
      await assertBudget(db, settings, run.place, sender);
      const from = performance.now();
      try {
        const stream = model.stream(request, signal);
        let next = await stream.next();
        if (!next.done) metrics.firstWord(performance.now() - from);
        for (; !next.done; next = await stream.next()) yield next.value;
        const { usage } = next.value;
        charge(usage.input + usage.output);
        metrics.modelRequest(performance.now() - from, usage);
        return next.value;
      } catch (error) {
        // A provider bills a stopped request too.
        if (signal.aborted) charge(estimate(request) + tokensIn(run.streamed));
        throw error;
      }
    },
  };
}
