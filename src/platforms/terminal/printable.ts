/** Control characters, which a terminal would obey, and those that turn text around. */
const UNSAFE = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Text that a terminal can only show. */
export const printable = (text: string): string => text.replaceAll("\r\n", "\n").replace(UNSAFE, "\ufffd");
