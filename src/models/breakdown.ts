/**
 * The `cause` of an error that concerns the model as a whole, and not one request. It omits the server's message, which
 * may quote the request, so it is safe to store and show.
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
