type Write = (fields: Record<string, unknown>, message: string) => void;

/** Fields hold ids, counts and `problemOf(error)`: never a secret, an error object or conversation text. */
export interface Log {
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
  child(fields: Record<string, unknown>): Log;
}

const ignore = (): void => {};

export const silentLog: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore, child: () => silentLog };
