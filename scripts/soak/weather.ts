import { EventEmitter } from "node:events";
import { fails, says } from "../../test/support/model.ts";

/** How often a post or edit, any other platform call, and a model request meets a fault. */
const RATES = { write: 0.09, call: 0.01, model: 0.04 };
const FAULTS = { "lose-reply": "lost replies", "server-error": "5xx", "rate-limit": "429s" };

/** The faults of the services. It emits `post`, `edit` and `model` while such a request is in flight. */
export class Weather extends EventEmitter {
  rough = false;
  /** How often each fault was dealt. */
  dealt = {};
  #dice;

  constructor(dice, [slack, discord]) {
    super();
    this.#dice = dice;
    for (const chat of [slack, discord]) {
      chat.roundTripMs = 20;
      chat.fault = (kind) => {
        this.emit(kind);
        return this.#fault(RATES.write);
      };
    }
    slack.callFault = discord.routeFault = () => this.#fault(RATES.call);
  }

  count(what) {
    this.dealt[what] = (this.dealt[what] ?? 0) + 1;
  }

  /** The model's reply, or now and then a failure in its place. */
  spoil(reply) {
    this.emit("model");
    const fault = this.#fault(RATES.model);
    if (fault === "lose-reply") return says("This breaks off in the mid", { cut: true });
    if (fault === "rate-limit") return fails(429, "Slow down", { headers: { "retry-after": "1" } });
    return fault ? fails(503, "Overloaded") : reply;
  }

  #fault(rate) {
    if (!this.rough || !this.#dice.chance(rate)) return undefined;
    const fault = this.#dice.pick(Object.keys(FAULTS));
    this.count(FAULTS[fault]);
    return fault;
  }
}
