import { SocketModeReceiver } from "@slack/bolt";
import { ThreadlingError } from "../../util/errors.ts";
import { parseJson } from "../../util/text.ts";
import { CALL_MS, clientOptions, silent } from "./api.ts";
import { checkKind, translate } from "./errors.ts";
import type { Handle } from "./events.ts";

interface SocketOptions {
  appToken: string;
  apiUrl: string | undefined;
  handle: Handle;
  /** Slack has said hello, and counts this many sockets of the app. */
  onHello(connections: number): void;
  signal: AbortSignal;
}

const REASONS: Record<string, [message: string, remedy: string]> = {
  link_disabled: ["Socket Mode is off for this Slack app.", "Turn it on at https://api.slack.com/apps."],
  too_many_websockets: ["This Slack app has its ten connections open.", "Stop the other copies of the bot."],
};

/** `hello` and `disconnect` are the only frames without an envelope. */
const controlFrame = (data: unknown): { type?: string; reason?: string; num_connections?: number } =>
  (typeof data === "string" && !data.includes('"envelope_id"') && parseJson(data)) || {};

/**
 * One Socket Mode connection, from opening to closing; it rejects when there is a cause to report.
 * The SDK's own reconnecting is off, as a refused token there is an unhandled rejection.
 */
export async function holdSocket({ appToken, apiUrl, handle, onHello, signal }: SocketOptions): Promise<void> {
  checkKind("app", appToken);
  signal.throwIfAborted();
  const { client } = new SocketModeReceiver({
    appToken,
    logger: silent,
    autoReconnectEnabled: false,
    installerOptions: { clientOptions: clientOptions(apiUrl) },
  });
  let reason = "";
  client.on("slack_event", ({ body, ack }) => handle(body, ack));
  client.on("ws_message", (data) => {
    const frame = controlFrame(data);
    if (frame.type === "hello") onHello(frame.num_connections ?? 1);
    if (frame.type === "disconnect") reason = frame.reason ?? "";
  });
  const closed = new Promise((resolve) => client.once("disconnected", resolve));
  const close = (): Promise<void> => client.disconnect();
  const silence = setTimeout(close, 2 * CALL_MS);
  signal.addEventListener("abort", close);
  try {
    await Promise.race([client.start(), closed]);
    clearTimeout(silence);
    await closed;
  } catch (error) {
    // The SDK rejects with nothing when the socket closes before Slack's hello.
    if (error) throw translate("apps.connections.open", error);
  } finally {
    clearTimeout(silence);
    signal.removeEventListener("abort", close);
  }
  const cause = REASONS[reason];
  if (cause) throw new ThreadlingError(reason, ...cause);
}
