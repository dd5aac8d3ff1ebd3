// Tells a model that reads a channel since some time about new replies in threads that were opened before that time.

const LINKS = 25;

export const OLDER_THREADS_UNKNOWN = "Some threads that were opened earlier could not be checked for new replies.";

export function describeOlderThreads(links: string[]): string[] {
  if (!links.length) return [];
  const more = links.length > LINKS ? ` and ${links.length - LINKS} more` : "";
  return [
    `These older threads have new replies, which are not shown. Read each link: ${links.slice(0, LINKS).join(" ")}${more}`,
  ];
}
