// Transcribes people's recordings within the budgets, and makes a voice message part of its sender's text.

import type { MessageEntry } from "../agent/history.ts";
import { explain, hasCode, ThreadlingError } from "../lib/errors.ts";
import type { Recording } from "../lib/formats/audio.ts";
import type { Log } from "../lib/log.ts";
import { mask } from "../lib/text.ts";
import { modelNamed } from "../models/settings.ts";
import { transcribe } from "../models/speech.ts";
import { type Meter, withinBudgets } from "./budget.ts";
import { FILES } from "./file-phrases.ts";
import { reportingRequest } from "./health/models.ts";

/** Rejects with a message for the sender. The server's own error goes to the log, since only an admin can act on it. */
export async function transcribeFor(
  meter: Meter,
  log: Log,
  recording: Recording,
  signal: AbortSignal,
): Promise<string> {
  const { settings } = meter;
  if (!settings.transcription) throw new ThreadlingError("no-transcription", FILES.noTranscription(), "");
  const model = modelNamed(settings, settings.transcription);
  const request = (): ReturnType<typeof transcribe> =>
    reportingRequest(meter, model, transcribe(model, recording, signal));
  const { text } = await withinBudgets(meter, model.id, request).catch((error) => {
    if (!hasCode(error, "transcription")) throw error;
    log.warn({ problem: mask(explain(error), settings.secrets) }, "A recording could not be transcribed");
    throw new ThreadlingError(error.code, FILES.notTranscribed(), "");
  });
  if (!text) throw new ThreadlingError("no-words", FILES.noWords(), "");
  return text;
}

/** A message's whole text: what was typed, and then what was spoken. */
export const withSpeech = (typed: string, files: MessageEntry["files"] = []): string =>
  [typed, ...files.flatMap(({ spoken }) => spoken ?? [])].filter(Boolean).join("\n");
