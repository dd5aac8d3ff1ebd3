import { pino } from "pino";
import type { Log } from "./log.ts";
import { mask } from "./text.ts";

interface Destination {
  write(text: string): unknown;
  isTTY?: boolean;
  hasColors?(): boolean;
}

/** Writes JSON lines, or readable lines in a terminal. Any secret that reaches the log is masked. */
export async function createLog(
  { logLevel, secrets }: { logLevel: string; secrets: readonly string[] },
  output: Destination = process.stdout,
): Promise<Log> {
  return pino<never>(
    {
      level: logLevel,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      hooks: { streamWrite: (line) => mask(line, secrets) },
    },
    output.isTTY ? await readable(output) : output,
  );
}

async function readable(output: Destination): Promise<Destination> {
  const { prettyFactory } = await import("pino-pretty");
  const pretty = prettyFactory({ singleLine: true, colorize: output.hasColors?.() ?? false });
  return { write: (line) => output.write(pretty(line)) };
}
