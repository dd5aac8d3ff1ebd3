// PDF.js reads on past a broken stream or font, and only a warning on the console tells that text was left out.
// Its `stopAtErrors` misses two of these three, and would give up the rest of the page.
const LOSS = /^Warning: (getTextContent - ignoring|Invalid stream|loadFont - \w+ failed)/;

/** Takes over the console of the reader's process while `read` runs. */
export async function watchingLosses<T>(read: () => Promise<T>): Promise<{ value: T; hasLosses: boolean }> {
  const { warn } = console;
  let hasLosses = false;
  console.warn = (message: unknown): void => {
    hasLosses ||= LOSS.test(`${message}`);
  };
  try {
    return { value: await read(), hasLosses };
  } finally {
    console.warn = warn;
  }
}
