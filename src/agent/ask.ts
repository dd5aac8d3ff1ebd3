// Gets one reply from the model. It shortens the history to fit the context window, drops pictures that the provider
// refuses, and switches to the fallback model after an outage.

import { hasCode, ThreadlingError } from "../lib/errors.ts";
import { idFrom } from "../lib/ids.ts";
import { type Phrase, sentences } from "../lib/language.ts";
import { code } from "../lib/text.ts";
import { letOthersRun } from "../lib/time.ts";
import { fitCall, pinCall } from "./arguments.ts";
import { compact, tokensIn, tokensOf } from "./compaction.ts";
import { fillersIn, NO_ANSWER, withoutFiller } from "./filler.ts";
import { type Entry, isRequest } from "./history.ts";
import {
  type Image,
  type ModelConfig,
  type ModelEvent,
  Outage,
  OVERFLOW,
  PICTURES_REFUSED,
  PromptCut,
  type Reply,
  replyOf,
  sumOf,
  type Usage,
} from "./model.ts";
import { fewerOf, loadPictures, markRefused, type Refusals } from "./pictures.ts";
import { toPrompt } from "./prompt.ts";
import { mustAnswer } from "./repeats.ts";
import { type Instructions, type Prepared, prepareRequest, type Starting } from "./request.ts";
import { RUN } from "./run-phrases.ts";
import type { Session } from "./session.ts";
import { titlesOf } from "./titles.ts";
import type { ToolConfig } from "./toolkit.ts";
import { nextBatch, readableIn, viewOf, withReadable } from "./view.ts";

export type AskEvent =
  | ModelEvent
  | Starting
  /** The run continues with a fallback model, or without a picture. The warning is also in the history. */
  | { type: "warning"; text: string }
  /** The reply is complete, and in the history. `unabridged` is its whole text, if the session kept only a part. */
  | { type: "reply"; usage: Usage; unabridged?: string }
  /** The older entries are summarised, and about to leave the history. */
  | { type: "compacted"; usage: Usage };

type Agent = ModelConfig & ToolConfig & { instructions: Instructions };

/** The rest of the context window is left for the reply, and for the error in our estimate. */
const WINDOW_SHARE = 0.8;
const MAX_COMPACTIONS = 3;
/** The share of a compacted history that may be used to list ids for `read_more`. */
const IDS_SHARE = 0.15;

/** Appends the model's next reply to the history. A fallback repeats only the model request, so no tool runs twice. */
export async function* askModel(
  agent: Agent,
  session: Session,
  signal: AbortSignal,
  mainWindow?: number,
): AsyncGenerator<AskEvent> {
  try {
    yield* askWithinWindow(agent, session, signal, mainWindow);
  } catch (error) {
    const { fallback } = agent;
    if (!fallback || !(error instanceof Outage)) throw error;
    if (!isAnnounced(agent, session.history)) {
      const spare = fallback.modelId === agent.modelId ? RUN.anotherServer() : code(fallback.modelId);
      const text = sentences(RUN.standsIn({ spare, model: code(agent.modelId) }), error.texts.message);
      yield warn(session, text, fallback.modelId);
    }
    try {
      yield* askModel(
        { ...agent, fallback: undefined, ...fallback },
        session,
        signal,
        mainWindow ?? agent.contextTokens,
      );
    } catch (failure) {
      // The fallback has failed too, so the next request should try the main model again.
      if (!signal.aborted) agent.model.stopSkipping?.();
      throw failure;
    }
  }
}

/** Whether people have been told already that one of this model's fallbacks has taken over. */
function isAnnounced({ modelId, fallback }: ModelConfig, history: readonly Entry[]): boolean {
  const spares: string[] = [];
  for (let spare = fallback; spare; spare = spare.fallback) spares.push(spare.modelId);
  // If a fallback has the same model id on another server, a reply does not show which server wrote it.
  const evidence = spares.includes(modelId) ? history.filter(({ kind }) => kind === "warning") : history;
  return spares.includes(evidence.flatMap((entry) => ("model" in entry && entry.model) || []).at(-1) ?? "");
}

/** The console and the audit read `text`, which is English. The thread gets `shown`. */
function warn(session: Session, warning: Phrase, model?: string): AskEvent {
  const text = String(warning);
  const shown = session.language.say(warning);
  session.append({ kind: "warning", text, ...(shown !== text && { shown }), ...(model && { model }) });
  return { type: "warning", text };
}

/**
 * How a fallback's requests are shortened, without changing the session. `summarised.of` is a digest of the replaced
 * entries, so that an edit to one of them invalidates the summary.
 */
interface Abridgement extends Refusals {
  setAsideBefore?: number;
  summarised?: { summary: Entry; replaces: number; of: string };
}

/** Kept for all steps of a run, so that a fallback does not summarise again at each step. */
const abridgements = new WeakMap<Session, Abridgement>();

const digestOf = (history: readonly Entry[], entries: number): string =>
  idFrom(JSON.stringify(history.slice(0, entries)));

/** Replaces the start of `view` with the fallback's own summary, if that summary is still valid. */
function abridged({ history }: Session, view: Entry[], { summarised }: Abridgement): Entry[] {
  if (!summarised || summarised.of !== digestOf(history, summarised.replaces)) return view;
  return [...view.slice(summarised.replaces).filter(({ kind }) => kind !== "summary"), summarised.summary];
}

/**
 * If the history nears or exceeds the context window, old results are set aside. If that is not enough, the history is
 * compacted. `mainWindow` is set when `agent` is a fallback. A fallback with a smaller window shortens only its own
 * requests, and a fallback's refusals of pictures are not stored, so the main model still gets everything.
 */
async function* askWithinWindow(
  agent: Agent,
  session: Session,
  signal: AbortSignal,
  mainWindow = 0,
): AsyncGenerator<AskEvent> {
  let window = Math.min(agent.contextTokens, agent.model.window?.() ?? agent.contextTokens);
  let cut: PromptCut | undefined;
  /**
   * The usage of a fallback's own summaries. It is added to the reply's usage, so that the audit's totals are right.
   */
  let spent: Usage | undefined;
  /** After an overflow, the next request's history must have fewer tokens than this. */
  let refused = Number.POSITIVE_INFINITY;
  let [compactions, isCompacted] = [0, false];
  const spare = mainWindow
    ? (abridgements.get(session) ?? { refusedPictures: session.state.refusedPictures })
    : undefined;
  if (spare) abridgements.set(session, spare);
  while (true) {
    const prepared = yield* prepareRequest(agent, session, signal);
    const fixed = tokensIn(prepared.system + prepared.context) + tokensIn(JSON.stringify(prepared.tools));
    const own = window < mainWindow ? spare : undefined;
    const limits = {
      // Where the prompt and the tools fill the window by themselves, no shortening would help.
      room: Math.max(window * WINDOW_SHARE - fixed, window * (1 - WINDOW_SHARE)),
      setAsideBefore: Math.max(session.state.setAsideBefore ?? 0, own?.setAsideBefore ?? 0),
    };
    const reader = prepared.callable.find(({ name }) => name === "read_more");
    const whole = (): Entry[] => (reader ? viewOf(session, limits) : [...session.history]);
    const view = (): Entry[] => abridged(session, whole(), own ?? {}).map((one) => (reader ? withReadable(one) : one));
    const shown = view();
    const historyTokens = tokensOf(shown);

    if (isCompacted || (historyTokens <= limits.room && historyTokens < refused)) {
      // If `read_more` was left out to save room, offer it as soon as a text has been shortened.
      const needsReader = reader && !prepared.tools.some(({ name }) => name === reader.name);
      const isShortened = needsReader && shown.some((entry, index) => entry !== session.history[index]);
      const tools = isShortened ? [...prepared.tools, reader] : prepared.tools;
      try {
        return yield* ask(
          agent,
          session,
          { ...prepared, tools, view, spent, refusals: spare ?? session.state },
          signal,
        );
      } catch (error) {
        if (!hasCode(error, OVERFLOW)) throw error;
        window = Math.min(window, fixed + historyTokens, agent.model.window?.() ?? window);
        if (error instanceof PromptCut) {
          // The prompt and the tools alone overflow the window, so a summary would lose detail and not help.
          if (fixed > window) throw error;
          if (!cut) yield warn(session, sentences(error.texts.message, RUN.lessOfThread(), error.texts.remedy));
          cut = error;
        }
        // Only a request that is clearly smaller is worth a try.
        [refused, isCompacted] = [historyTokens * WINDOW_SHARE, false];
        continue;
      }
    }

    const batch = reader && nextBatch(session, limits);
    if (batch) {
      (own ?? session.state).setAsideBefore = batch;
      continue;
    }

    if (compactions++ === MAX_COMPACTIONS) throw cut ?? tooLarge();
    isCompacted = true;
    const budget = window * WINDOW_SHARE - fixed;
    const idTokens = readableIn(session, session.history.length, budget * IDS_SHARE).length ? budget * IDS_SHARE : 0;
    const { summary, replaces } = await compact(agent, whole(), window, budget - idTokens, signal);
    const readable = readableIn(session, replaces, idTokens);
    if (readable.length) summary.readable = readable;
    if (own) {
      own.summarised = { summary, replaces, of: digestOf(session.history, replaces) };
      spent = sumOf(spent, summary.usage);
      continue;
    }
    session.append(summary);
    yield { type: "compacted", usage: summary.usage };
    session.forget(replaces);
    await session.saveSoon();
  }
}

type Request = Prepared & { view(): readonly Entry[]; spent?: Usage; refusals: Refusals };

async function* ask(agent: Agent, session: Session, prepared: Request, signal: AbortSignal): AsyncGenerator<AskEvent> {
  const { tools, callable, view, refusals } = prepared;
  const choice = mustAnswer(session.history) && { toolChoice: "none" as const };
  let { spent } = prepared;
  let reminded = false;
  const aside = wasAskedIfDone(session.history);
  const from = performance.now();
  let pictures = agent.vision ? await loadPictures(session, refusals) : new Map<string, Image>();
  let refusal: ThreadlingError | undefined;
  let reply: Reply | undefined;
  while (!reply) {
    signal.throwIfAborted();
    const messages = toPrompt(prepared, view(), pictures);
    const stream = agent.model.stream({ model: agent.modelId, messages, tools, ...choice }, signal);
    try {
      const got = aside ? { reply: await replyOf(stream) } : yield* withoutFiller(stream, fillersIn(session.history));
      if ("copied" in got && got.copied && !reminded) {
        reminded = true;
        spent = sumOf(spent, got.reply.usage);
        session.append(NO_ANSWER);
      } else reply = got.reply;
    } catch (error) {
      if (!hasCode(error, PICTURES_REFUSED) || !pictures.size) throw error;
      [refusal, pictures] = [error, fewerOf(pictures)];
    }
  }
  reply = { ...reply, usage: sumOf(spent, reply.usage) };
  const unseen = refusal && markRefused(session, pictures, refusals);
  if (unseen) yield warn(session, sentences(RUN.withoutPictures({ count: unseen }), refusal?.texts.message));

  const calls = await Promise.all(reply.calls.map((call) => pinCall(fitCall(call, callable), callable, signal)));
  const called = callable.filter(({ name }) => calls.some((call) => call.name === name));
  const toolIds = Object.fromEntries(called.flatMap(({ name, id }) => (id ? [[name, id]] : [])));
  const titles = Object.fromEntries(called.flatMap((tool) => (tool.id ? [[tool.name, titlesOf(tool)]] : [])));
  const about = { model: agent.modelId, ms: Math.round(performance.now() - from), ...(aside && { aside }) };
  const text = session.abridge?.(reply.text) ?? reply.text;
  const unabridged = text === reply.text ? undefined : reply.text;
  // Joining the pieces of so long a text has just blocked the event loop, and the caller will copy the text again.
  if (unabridged) await letOthersRun();
  // A reply has no effect of its own, so it is saved with what follows: a call's start, a wait or the answer.
  session.append({ kind: "reply", ...reply, text, calls, ...(calls.length && { toolIds, titles }), ...about });
  session.state.steps++;
  yield { type: "reply", usage: reply.usage, unabridged };
}

/** Whether the model was just asked if it is done. Its next reply is then an aside, which nobody is shown. */
function wasAskedIfDone(history: readonly Entry[]): boolean {
  const isNudge = (entry?: Entry): boolean => entry?.kind === "notice" && entry.nudge === true;
  return isNudge(history.findLast((entry) => isNudge(entry) || entry.kind === "reply" || isRequest(entry)));
}

const tooLarge = (): ThreadlingError => new ThreadlingError(OVERFLOW, RUN.tooLarge(), RUN.sendLess());
