/**
 * The `cause` of an error that is about the model, and not about one request. It leaves out the server's own words,
 * which may quote the request, so it can be stored and shown anywhere.
 */
export class Breakdown {
  readonly message: string;
  /** For an admin. It may be empty. */
  readonly remedy: string;
  /** A fallback takes over. */
  readonly isOutage: boolean;
  /** False for a refusal that may be about this request alone. */
  readonly isCertain: boolean;

  constructor(message: string, remedy: string, { isOutage = false, isCertain = true } = {}) {
    this.message = message;
    this.remedy = remedy;
    this.isOutage = isOutage;
    this.isCertain = isCertain;
  }
}

/** Whether an HTTP status is about the server, and not about what one request held. */
export const isAboutServer = (status: number): boolean => ![400, 413, 415, 422].includes(status);
