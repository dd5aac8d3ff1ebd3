import { MEMBER } from "./chat.ts";

/** Plays the person's side of a conversation, by what the thread shows, and the platform's redeliveries. */
export class Member {
  /** The turns that were sent, each with whether the bot has acknowledged it. */
  #sent = new Map();
  #conversation;
  #chat;
  #model;
  #life;
  #inbox;
  #pressed;

  constructor(conversation, chat, model) {
    this.#conversation = conversation;
    this.#chat = chat;
    this.#model = model;
  }

  get done() {
    return this.#conversation.turns.every((turn) => this.#sent.get(turn)?.acknowledged && this.#isAnswered(turn));
  }

  /** The bot has started. What it did not acknowledge comes again; a click that did nothing is made again. */
  connect(life, inbox) {
    this.#life = life;
    this.#inbox = inbox;
    this.#pressed = new Set();
    for (const [turn, { acknowledged }] of this.#sent) if (!acknowledged || turn.redelivered) void this.#deliver(turn);
  }

  act() {
    const { turns } = this.#conversation;
    const [previous, next] = [turns[this.#sent.size - 1], turns[this.#sent.size]];
    if (next && (!previous || this.#isDue(next, previous))) {
      this.#sent.set(next, { at: Date.now(), acknowledged: false });
      void this.#deliver(next).then(() => next.redelivered && this.#deliver(next));
    }
    const wanted = previous?.endless && !this.#chat.text.includes("Thinking") ? undefined : previous?.presses;
    const button = this.#chat.buttons.find(({ label }) => label === wanted);
    if (!button || this.#pressed.has(button.action)) return;
    this.#pressed.add(button.action);
    void this.#inbox.click({ place: { ...this.#chat.place }, person: MEMBER, action: button.action });
  }

  #isDue(turn, previous) {
    if (turn.steers) return this.#model.heard.has(previous.id);
    if (turn.replies) return this.#chat.buttons.some(({ label }) => label === "Yes");
    return this.#isAnswered(previous);
  }

  #isAnswered(turn) {
    return this.#chat.text.includes(turn.endless ? "Stopped by" : turn.answer.at(-1));
  }

  async #deliver(turn) {
    const { id } = turn;
    const sent = this.#sent.get(turn);
    const life = this.#life;
    const opensThread = turn === this.#conversation.turns[0];
    const place = { ...this.#chat.place };
    if (opensThread && this.#conversation.byWebhook) {
      await this.#inbox.startTask({ id, source: "webhook:alerts", place: { ...place, thread: undefined }, prompt: id });
    } else {
      const read = async () => ({ id, at: sent.at, author: MEMBER, text: id, files: [] });
      await this.#inbox.receive({ ids: [id], place, mention: true, opensThread, read });
    }
    await life.cross("acknowledgement", () => {
      sent.acknowledged = true;
    });
  }
}
