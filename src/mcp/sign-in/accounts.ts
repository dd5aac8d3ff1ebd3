// The accounts that people have connected to a server. links.ts runs the sign-in, and oauth.ts speaks the protocol.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Person, Place } from "../../agent/scope.ts";
import { SignInNeeded } from "../../agent/tool.ts";
import { explain } from "../../lib/errors.ts";
import { DAY, SECOND } from "../../lib/limits.ts";
import { clip, mask } from "../../lib/text.ts";
import type { Disconnected } from "../../port/servers.ts";
import type { Bearer } from "../transport/session.ts";
import type { Flow, PersonalSettings } from "./oauth.ts";
import { type Challenge, challengeOf, joinScopes, remember, renewalTime, scopesIn } from "./tokens.ts";
import type { Entry, Vault } from "./vault.ts";

/** A finished sign-in. */
interface Grant extends Flow {
  /** New at each sign-in, so that no session or list outlives the account that it belongs to. */
  id: string;
  /** The requested scopes, which may be more than were granted. */
  scope?: string;
  renewAt?: number;
}

// What the vault holds for an owner: the sign-in, what the next one must ask for, and a lock on refreshing it.
const GRANT = "grant";
const WANTED = "wanted";
const REFRESHING = "refreshing";
/** Longer than a refresh can take. */
const LOCK_MS = 30 * SECOND;

export const personKey = (place: Place, person: Person): string => `${place.platform}:${person.id}`;

/** The server, if this key of `Credentials` holds a finished sign-in. */
export const serverOfGrant = (key: string): string | undefined =>
  key.endsWith(`/${GRANT}`) ? key.slice(0, -GRANT.length - 1) : undefined;

/** Resolves with the reason, if it fails. */
async function tryRevoking(flow: Flow): Promise<string | undefined> {
  try {
    await (await import("./revoke.ts")).revoke(flow);
    return undefined;
  } catch (error) {
    const secrets = [flow.tokens?.access_token, flow.tokens?.refresh_token].flatMap((token) => token ?? []);
    return clip(mask(explain(error), secrets), 300).replace(/\.$/, "");
  }
}

/** Who is signed in to one server. Tokens are read from the store for each request, so all replicas agree. */
export class Accounts {
  readonly name: string;
  readonly url: string;
  readonly settings: PersonalSettings;
  readonly vault: Vault;
  /** One admin signs in for the team. */
  readonly shared: boolean;
  /** The server's last challenge to a request without a token. */
  #challenge: Challenge = {};

  /** For listing the tools without a sign-in. */
  readonly anonymous: Bearer = {
    secrets: [],
    token: async () => undefined,
    renew: async (refusal) => {
      this.#challenge = await challengeOf(refusal);
      throw this.needed();
    },
  };

  constructor(server: { name: string; url: string }, settings: PersonalSettings, vault: Vault) {
    this.name = server.name;
    this.url = server.url;
    this.settings = settings;
    this.vault = vault;
    this.shared = settings.mode === "shared";
  }

  /** The vault owner under which the account for this person is stored. */
  ownerOf(place: Place, person: Person): string {
    return this.shared ? "team" : personKey(place, person);
  }

  needed(): SignInNeeded {
    return new SignInNeeded(this.name, this.shared);
  }

  /** The id of the owner's sign-in, if there is one. */
  async grantOf(owner: string): Promise<string | undefined> {
    return (await this.#read(owner))?.value.id;
  }

  /** What the owner's next sign-in must ask for. */
  async wantedBy(owner: string): Promise<Challenge> {
    const wanted = (await this.vault.get<Challenge>(owner, WANTED))?.value ?? this.#challenge;
    return { ...wanted, scope: joinScopes(this.settings.scope, wanted.scope) };
  }

  async connect(owner: string, flow: Flow, scope: string | undefined): Promise<void> {
    const grant: Grant = { ...flow, id: randomUUID(), scope, renewAt: renewalTime(flow.tokens?.expires_in) };
    await this.vault.set(owner, GRANT, grant);
  }

  /** Deletes the tokens first, so that no fault of the provider leaves them in use. */
  async disconnect(owner: string): Promise<Disconnected> {
    await this.vault.take(owner, WANTED);
    const grant = await this.vault.take<Grant | null>(owner, GRANT);
    return grant ? { wasConnected: true, notRevoked: await tryRevoking(grant) } : { wasConnected: false };
  }

  /** Gives a connection the owner's token, and refreshes it when it is due or refused. */
  bearerOf(owner: string): Bearer {
    const secrets: string[] = [];
    const tokenOf = (grant: Grant | undefined): string => {
      if (!grant?.tokens) throw this.needed();
      remember(secrets, grant.tokens.access_token, grant.tokens.refresh_token);
      return grant.tokens.access_token;
    };
    return {
      secrets,
      token: async () => {
        const grant = (await this.#read(owner))?.value;
        const isDue = grant?.tokens?.refresh_token && Date.now() >= (grant.renewAt ?? Infinity);
        // If the authorization server is down, the old token may still be valid.
        return tokenOf(isDue ? await this.#refresh(owner, tokenOf(grant)).catch(() => grant) : grant);
      },
      renew: async (refusal, token, tries) => {
        const old = (await this.#read(owner))?.value;
        const renewed = refusal.status === 401 && tries === 0 && (await this.#refresh(owner, token));
        if (renewed) return tokenOf(renewed);
        throw await this.#askAgain(owner, old, refusal);
      },
    };
  }

  async #read(owner: string): Promise<Entry<Grant> | undefined> {
    const entry = await this.vault.get<Grant | null>(owner, GRANT);
    return entry?.value ? { ...entry, value: entry.value } : undefined;
  }

  /**
   * Stores the scopes for the owner's next sign-in. A 403 that names no new scope is an error, or sign-ins would loop.
   */
  async #askAgain(owner: string, grant: Grant | undefined, refusal: Response): Promise<Error> {
    const challenge = await challengeOf(refusal);
    const scope = joinScopes(grant?.scope, challenge.scope);
    if (refusal.status === 403 && scopesIn(scope).length === scopesIn(grant?.scope).length) {
      const lacking = challenge.scope ?? "unnamed";
      return new Error(`The account lacks a permission (${lacking}) that signing in did not give.`);
    }
    await this.vault.set(owner, WANTED, { ...challenge, scope }, Date.now() + 7 * DAY);
    return this.needed();
  }

  /** A refresh token may work only once, so one caller on one replica spends it while the others wait. */
  async #refresh(owner: string, stale: string | undefined): Promise<Grant | undefined> {
    for (;;) {
      const locked = await this.vault.swap(owner, REFRESHING, undefined, true, Date.now() + LOCK_MS);
      try {
        const entry = await this.#read(owner);
        if (!entry || entry.value.tokens?.access_token !== stale) return entry?.value;
        if (locked) return await this.#spend(owner, entry);
      } finally {
        if (locked) await this.vault.take(owner, REFRESHING);
      }
      await sleep(100);
    }
  }

  /** Trades the refresh token for new tokens. A refusal deletes the grant, by swapping in an expired `null`. */
  async #spend(owner: string, entry: Entry<Grant>): Promise<Grant | undefined> {
    const tokens = await (await import("./oauth.ts")).refresh(entry.value).catch((error: unknown) => {
      const cause = mask(explain(error), [entry.value.tokens?.refresh_token ?? ""]);
      throw new Error(`The sign-in could not be renewed (${cause}). Try again later.`);
    });
    const grant = tokens && { ...entry.value, tokens, renewAt: renewalTime(tokens.expires_in) };
    // A conditional write, so that a concurrent disconnect or new sign-in is not overwritten.
    await this.vault.swap(owner, GRANT, entry, grant ?? null, grant ? undefined : Date.now());
    const current = (await this.#read(owner))?.value;
    // A disconnect in the meantime could revoke only the old tokens.
    if (grant && !current) await tryRevoking(grant);
    return current;
  }
}
