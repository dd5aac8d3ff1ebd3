import { createCipheriv, createDecipheriv, randomBytes, scryptSync } from "node:crypto";

/** Encrypted values by owner and key, shared by all replicas. The caller encrypts. */
export interface Credentials {
  get(owner: string, key: string): Promise<string | undefined>;
  /** A value past `expiresAt` reads as absent, and is removed in time. */
  set(owner: string, key: string, value: string, expiresAt?: number): Promise<void>;
  /** Writes only while the value is still `expected` (undefined: absent), and says whether it did. */
  swap(owner: string, key: string, expected: string | undefined, value: string, expiresAt?: number): Promise<boolean>;
  /** Removes and returns the value. Of two callers, one gets it. */
  take(owner: string, key: string): Promise<string | undefined>;
}

const IV_BYTES = 12;
const TAG_BYTES = 16;

/** A decrypted value, with the ciphertext that `swap` compares against. */
export interface Entry<T = unknown> {
  value: T;
  sealed: string;
}

const keys = new Map<string, Buffer>();

/** Derived once and on first use, since scrypt is slow on purpose. */
function keyFrom(secret: string): Buffer {
  const key = keys.get(secret) ?? scryptSync(secret, "threadling sign-in", 32);
  keys.set(secret, key);
  return key;
}

/**
 * One server's part of `Credentials`, under AES-256-GCM. A value reads as absent under another owner, name, server
 * URL or `SECRET_KEY`.
 */
export class Vault {
  readonly #credentials: Credentials;
  readonly #secret: string;
  readonly #server: { name: string; url: string };

  constructor(credentials: Credentials, secret: string, server: { name: string; url: string }) {
    this.#credentials = credentials;
    this.#secret = secret;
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

  swap(owner: string, name: string, old: Entry | undefined, value: unknown, expiresAt?: number): Promise<boolean> {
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
    const cipher = createCipheriv("aes-256-gcm", keyFrom(this.#secret), iv).setAAD(this.#binding(owner, name));
    const body = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]);
    return Buffer.concat([iv, cipher.getAuthTag(), body]).toString("base64");
  }

  #open<T>(owner: string, name: string, sealed: string | undefined): Entry<T> | undefined {
    if (sealed === undefined) return undefined;
    const bytes = Buffer.from(sealed, "base64");
    try {
      const iv = bytes.subarray(0, IV_BYTES);
      const decipher = createDecipheriv("aes-256-gcm", keyFrom(this.#secret), iv, { authTagLength: TAG_BYTES });
      decipher.setAAD(this.#binding(owner, name)).setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
      const body = Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]);
      return { value: JSON.parse(body.toString()), sealed };
    } catch {
      return undefined;
    }
  }
}
