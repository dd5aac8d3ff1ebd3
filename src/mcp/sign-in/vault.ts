import { createCipheriv, createDecipheriv, randomBytes, scryptSync } from "node:crypto";
import type { Credentials } from "../../agent/toolbox.ts";

const IV_BYTES = 12;
const TAG_BYTES = 16;

/** What was read, with the stored text that a conditional write expects. */
export interface Entry<T> {
  value: T;
  sealed: string;
}

/** Derives the key on first use, since that takes a moment on purpose. */
export function keyFrom(secret: string): () => Buffer {
  let key: Buffer | undefined;
  return () => {
    key ??= scryptSync(secret, "threadling sign-in", 32);
    return key;
  };
}

/**
 * One server's part of `Credentials`, under AES-256-GCM. A value reads as absent under another owner, name, server
 * URL or `SECRET_KEY`.
 */
export class Vault {
  readonly #credentials: Credentials;
  readonly #key: () => Buffer;
  readonly #server: { name: string; url: string };

  constructor(credentials: Credentials, key: () => Buffer, server: { name: string; url: string }) {
    this.#credentials = credentials;
    this.#key = key;
    this.#server = server;
  }

  async get<T>(owner: string, name: string): Promise<Entry<T> | undefined> {
    return this.#open<T>(owner, name, await this.#credentials.get(owner, this.#path(name)));
  }

  async take<T>(owner: string, name: string): Promise<T | undefined> {
    return this.#open<T>(owner, name, await this.#credentials.take(owner, this.#path(name)))?.value;
  }

  set(owner: string, name: string, value: unknown, expiresAt?: number): Promise<void> {
    return this.#credentials.set(owner, this.#path(name), this.#seal(owner, name, value), expiresAt);
  }

  swap(
    owner: string,
    name: string,
    old: Entry<unknown> | undefined,
    value: unknown,
    expiresAt?: number,
  ): Promise<boolean> {
    return this.#credentials.swap(owner, this.#path(name), old?.sealed, this.#seal(owner, name, value), expiresAt);
  }

  #path(name: string): string {
    return `${this.#server.name}/${name}`;
  }

  #binding(owner: string, name: string): Buffer {
    return Buffer.from(JSON.stringify([owner, this.#path(name), this.#server.url]));
  }

  #seal(owner: string, name: string, value: unknown): string {
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv("aes-256-gcm", this.#key(), iv).setAAD(this.#binding(owner, name));
    const body = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]);
    return Buffer.concat([iv, cipher.getAuthTag(), body]).toString("base64");
  }

  #open<T>(owner: string, name: string, sealed: string | undefined): Entry<T> | undefined {
    if (sealed === undefined) return undefined;
    const bytes = Buffer.from(sealed, "base64");
    try {
      const iv = bytes.subarray(0, IV_BYTES);
      const decipher = createDecipheriv("aes-256-gcm", this.#key(), iv, { authTagLength: TAG_BYTES });
      decipher.setAAD(this.#binding(owner, name)).setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
      const body = Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]);
      return { value: JSON.parse(body.toString()), sealed };
    } catch {
      return undefined;
    }
  }
}
