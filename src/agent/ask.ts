// Gets one reply from the model: with a history that fits its window, with the pictures that it takes, or from its fallback.
import { hasCode, ThreadlingError } from "../lib/errors.ts";
import { idFrom } from "../lib/ids.ts";
import { code } from "../lib/text.ts";
import { letOthersRun } from "../lib/time.ts";
import { fitCall } from "./arguments.ts";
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
import { fewerOf, keepOnly, loadPictures } from "./pictures.ts";
import { toPrompt } from "./prompt.ts";
import { mustAnswer } from "./repeats.ts";
import type { Session } from "./session.ts";
import { type Instructions, type Prepared, prepareRequest, type Starting, type ToolConfig } from "./toolkit.ts";

export type AskEvent =
  | ModelEvent
  | Starting
  /** The run goes on with a fallback, or without a picture. The history has this text too. */
  | { type: "warning"; text: string }
  /** The reply is complete, and in the history. `unabridged` is its whole text, if the session kept only a part. */
  | { type: "reply"; usage: Usage; unabridged?: string }
  /** The older entries are summarised, and about to leave the history. */
  | { type: "compacted"; usage: Usage };

type Agent = ModelConfig & ToolConfig & { instructions: Instructions };

/** The rest of the context window is left for the reply, and for the error in our estimate. */
const FULL = 0.8;
const MAX_COMPACTIONS = 3;

/** Appends the model's next reply. Only the request moves to a fallback, so no tool runs twice. */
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
      const spare = fallback.modelId === agent.modelId ? "Another server" : code(fallback.modelId);
      const text = `${spare} stands in for ${code(agent.modelId)}. ${error.message}`;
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
  // Where a fallback has the same id on another server, a reply does not show which of the two wrote it.
  const evidence = spares.includes(modelId) ? history.filter(({ kind }) => kind === "warning") : history;
  return spares.includes(evidence.flatMap((entry) => ("model" in entry && entry.model) || []).at(-1) ?? "");
}

function warn(session: Session, text: string, model?: string): AskEvent {
  session.append({ kind: "warning", text, ...(model && { model }) });
  return { type: "warning", text };
}

/** A summary that only a smaller fallback sees. `of` is a digest of the entries that it `replaces`, which may be edited. */
const abridgements = new WeakMap<Session, { summary: Entry; replaces: number; of: string }>();

const digestOf = (history: readonly Entry[], entries: number): string =>
  idFrom(JSON.stringify(history.slice(0, entries)));

/** The history as a smaller fallback sees it. Its summary serves all the steps of one run. */
function abridged(session: Session): readonly Entry[] {
  const { history } = session;
  const known = abridgements.get(session);
  if (!known || known.of !== digestOf(history, known.replaces)) return history;
  return [...history.slice(known.replaces).filter(({ kind }) => kind !== "summary"), known.summary];
}

/**
 * Compacts the history first if it nears the context window, or turns out to exceed it. A fallback whose window is less
 * than the `mainWindow` shortens only its own requests, so that the main model finds the history whole.
 */
async function* askWithinWindow(
  agent: Agent,
  session: Session,
  signal: AbortSignal,
  mainWindow = 0,
): AsyncGenerator<AskEvent> {
  let window = Math.min(agent.contextTokens, agent.model.window?.() ?? agent.contextTokens);
  let cut: PromptCut | undefined;
  /** Of the summaries that the history does not get. The reply carries it, so that the audit adds up. */
  let spent: Usage | undefined;
  const view = (): readonly Entry[] => (window < mainWindow ? abridged(session) : session.history);
  for (let compactions = 0; ; compactions++) {
    const prepared = yield* prepareRequest(agent, session, signal);
    const fixed = tokensIn(prepared.system + prepared.context) + tokensIn(JSON.stringify(prepared.tools));
    const historyTokens = tokensOf(view());
    // Where the prompt and the tools fill the window by themselves, no summary would help.
    const nearlyFull = fixed + historyTokens > window * FULL && historyTokens > window * (1 - FULL);
    if (!nearlyFull || compactions > 0) {
      try {
        return yield* ask(agent, session, { ...prepared, view, spent }, signal);
      } catch (error) {
        if (!hasCode(error, OVERFLOW)) throw error;
        window = Math.min(window, fixed + historyTokens, agent.model.window?.() ?? window);
        if (error instanceof PromptCut) {
          // With no room beside the prompt and the tools, a summary would cost the thread its memory for nothing.
          if (fixed > window) throw error;
          if (!cut) yield warn(session, `${error.message} I go on with a summary. ${error.remedy}`);
          cut = error;
        }
      }
    }
    if (compactions === MAX_COMPACTIONS) throw cut ?? tooLarge();

    const { summary, replaces } = await compact(agent, session.history, window, window * FULL - fixed, signal);
    if (window < mainWindow) {
      abridgements.set(session, { summary, replaces, of: digestOf(session.history, replaces) });
      spent = spent ? sumOf(spent, summary.usage) : summary.usage;
      continue;
    }
    session.append(summary);
    yield { type: "compacted", usage: summary.usage };
    session.forget(replaces);
    await session.saveSoon();
  }
}

type Request = Prepared & { view(): readonly Entry[]; spent?: Usage };

async function* ask(agent: Agent, session: Session, prepared: Request, signal: AbortSignal): AsyncGenerator<AskEvent> {
  const { tools, callable, view } = prepared;
  const choice = mustAnswer(session.history) && { toolChoice: "none" as const };
  let { spent } = prepared;
  let reminded = false;
  const aside = wasAskedIfDone(session.history);
  const from = performance.now();
  let pictures = agent.vision ? await loadPictures(session) : new Map<string, Image>();
  let refusal: ThreadlingError | undefined;
  let reply: Reply | undefined;
  while (!reply) {
    signal.throwIfAborted();
    const messages = toPrompt(prepared, view(), pictures);
    const stream = agent.model.stream({ model: agent.modelId, messages, tools, ...choice }, signal);
    try {
      const got = aside ? { reply: await replyOf(stream) } : yield* withoutFiller(stream, fillersIn(session.history));
      if ("copied" in got && got.copied && !reminded) {
        [reminded, spent] = [true, spent ? sumOf(spent, got.reply.usage) : got.reply.usage];
        session.append(NO_ANSWER);
      } else reply = got.reply;
    } catch (error) {
      if (!hasCode(error, PICTURES_REFUSED) || !pictures.size) throw error;
      [refusal, pictures] = [error, fewerOf(pictures)];
    }
  }
  if (spent) reply = { ...reply, usage: sumOf(spent, reply.usage) };
  const unseen = refusal && keepOnly(session, pictures);
  if (unseen)
    yield warn(session, `I went on without ${unseen > 1 ? `${unseen} pictures` : "a picture"}. ${refusal?.message}`);

  const calls = reply.calls.map((call) => fitCall(call, callable));
  const called = callable.filter(({ name }) => calls.some((call) => call.name === name));
  const toolIds = Object.fromEntries(called.flatMap(({ name, id }) => (id ? [[name, id]] : [])));
  const about = { model: agent.modelId, ms: Math.round(performance.now() - from), ...(aside && { aside }) };
  const text = session.abridge?.(reply.text) ?? reply.text;
  const unabridged = text === reply.text ? undefined : reply.text;
  // Joining the streamed pieces of such a text has just blocked the process, and the caller will copy it again.
  if (unabridged) await letOthersRun();
  // A reply has no effect of its own, so it is saved with what follows: a call's start, a wait or the answer.
  session.append({ kind: "reply", ...reply, text, calls, ...(calls.length && { toolIds }), ...about });
  session.state.steps++;
  yield { type: "reply", usage: reply.usage, unabridged };
}

/** Whether the next reply says only if the model is done. Such a reply is an aside, which nobody is shown. */
function wasAskedIfDone(history: readonly Entry[]): boolean {
  const isNudge = (entry?: Entry): boolean => entry?.kind === "notice" && entry.nudge === true;
  return isNudge(history.findLast((entry) => isNudge(entry) || entry.kind === "reply" || isRequest(entry)));
}

const tooLarge = (): ThreadlingError =>
  new ThreadlingError(
    OVERFLOW,
    "This does not fit the model's context window, even summarised.",
    "Start afresh (in a thread, say `reset`) and send less at once, or use a larger window or fewer tools.",
  );
