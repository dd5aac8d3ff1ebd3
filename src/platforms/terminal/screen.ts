import { clearScreenDown, createInterface, cursorTo, type Interface, moveCursor } from "node:readline";

export type Input = NodeJS.ReadableStream & { isTTY?: boolean };
type Output = NodeJS.WritableStream & { isTTY?: boolean; columns?: number; rows?: number };

const PROMPT = "> ";
/** Control characters, which a terminal would obey, and the characters that change the direction of text. */
const UNSAFE = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Replaces the characters that a terminal would interpret instead of showing. */
export const printable = (text: string): string => text.replaceAll("\r\n", "\n").replace(UNSAFE, "\ufffd");

/**
 * Lines in and lines out. In a terminal, text that is still changing is drawn as part of the prompt, so that
 * readline redraws it and keeps what is being typed. Everything shown passes through `printable`.
 */
export class Screen {
  /** A person is typing, rather than a file or a program. */
  readonly attended: boolean;
  readonly #output: Output;
  readonly #readline: Interface;
  readonly #lines: AsyncIterator<string>;
  #redraws: boolean;
  #live = "";
  #prompt = PROMPT;

  constructor(input: Input, output: Output) {
    this.attended = input.isTTY === true;
    this.#redraws = this.attended && output.isTTY === true && process.env.TERM !== "dumb";
    this.#output = output;
    this.#readline = createInterface({ input, output, terminal: this.#redraws, crlfDelay: Number.POSITIVE_INFINITY });
    this.#lines = this.#readline[Symbol.asyncIterator]();
    this.#readline.on("line", () => this.#draw());
    this.#readline.on("close", () => {
      this.#erase();
      this.#redraws = false;
    });
    this.#draw();
  }

  /** While readline has the keyboard, Ctrl-C is a key and sends no signal. */
  onInterrupt(listener: () => void): void {
    this.#readline.on("SIGINT", listener);
  }

  /** Prints lines that stay on the screen. */
  print(text: string, output: NodeJS.WritableStream = this.#output): void {
    const rows = this.#erase();
    output.write(`${printable(text)}\n`);
    // To redraw, readline first goes up by the rows that it drew last.
    if (rows) this.#output.write("\n".repeat(rows));
    this.#draw();
  }

  /** Replaces the text above the prompt. Only its end is shown, since what scrolls away cannot be redrawn. */
  showLive(text: string): void {
    const { columns = 80, rows = 24 } = this.#output;
    const lines = printable(text.slice(-(columns * rows) / 4)).replaceAll("\t", "  ");
    this.#live =
      text &&
      `${lines
        .split("\n")
        .slice(-Math.ceil(rows / 4))
        .join("\n")}\n`.toWellFormed();
    this.#draw();
  }

  /** Resolves with undefined at the end of the input. */
  async read(): Promise<string | undefined> {
    const { done, value } = await this.#lines.next();
    return done ? undefined : value;
  }

  /** Puts a word in the prompt until the next call, to show what the next line is for. */
  setPrompt(word = ""): void {
    this.#prompt = word + PROMPT;
    this.#draw();
  }

  close(): void {
    this.#readline.close();
  }

  #draw(): void {
    if (!this.#redraws) return;
    this.#readline.setPrompt(this.#live + this.#prompt);
    this.#readline.prompt(true);
  }

  /** Erases the prompt and the live text, and returns how many rows the cursor moved up. */
  #erase(): number {
    if (!this.#redraws) return 0;
    const { rows } = this.#readline.getCursorPos();
    moveCursor(this.#output, 0, -rows);
    cursorTo(this.#output, 0);
    clearScreenDown(this.#output);
    return rows;
  }
}
