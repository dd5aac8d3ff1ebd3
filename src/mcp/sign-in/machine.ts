import { explain } from "../../util/errors.ts";
import type { Bearer } from "../wire/session.ts";
import { type Challenge, challengeOf, joinScopes, remember, renewalTime } from "./challenge.ts";
import type { MachineSettings } from "./oauth.ts";

/** The bot's own token for a server. It is kept in memory only, since another can be had at any time. */
export function machineBearer(serverUrl: string, settings: MachineSettings): Bearer {
  const secrets: string[] = [];
  let wanted: Challenge = { scope: settings.scope };
  let current: { token: string; renewAt?: number } | undefined;
  let obtaining: Promise<string> | undefined;

  async function obtain(): Promise<string> {
    try {
      const tokens = await (await import("./oauth.ts")).obtain(serverUrl, settings, wanted);
      remember(secrets, tokens.access_token);
      current = { token: tokens.access_token, renewAt: renewalTime(tokens.expires_in) };
      return current.token;
    } catch (error) {
      throw new Error(`The bot's credentials got no token: ${explain(error)}`);
    } finally {
      obtaining = undefined;
    }
  }
  const obtainOnce = (): Promise<string> => {
    obtaining ??= obtain();
    return obtaining;
  };

  return {
    secrets,
    token: async () => (Date.now() >= (current?.renewAt ?? Infinity) ? obtainOnce() : current?.token),
    async renew(refusal, token, tries) {
      // The first try may have had no token, and the second too narrow a one.
      if (tries >= 2) throw new Error(`The server refuses the bot's token (HTTP ${refusal.status}).`);
      const challenge = await challengeOf(refusal);
      wanted = { ...challenge, scope: joinScopes(wanted.scope, challenge.scope) };
      return current && current.token !== token ? current.token : obtainOnce();
    },
  };
}
