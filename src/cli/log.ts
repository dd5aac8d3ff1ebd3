import { pino } from "pino";
import type { Log } from "../core/log.ts";
import type { Settings } from "../core/settings.ts";
import { mask } from "../core/text.ts";

/** JSON lines, or readable ones in a terminal. Secrets are masked, should one ever get this far. */
export async function createLog(
  { logLevel, secrets }: Pick<Settings, "logLevel" | "secrets">,
  output: NodeJS.WriteStream = process.stdout,
): Promise<Log> {
  const stream = output.isTTY
    ? (await import("pino-pretty")).default({ destination: output, singleLine: true })
    : output;
  return pino<never>(
    {
      level: logLevel,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      hooks: { streamWrite: (line) => mask(line, secrets) },
    },
    stream,
  );
}
