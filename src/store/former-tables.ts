/** The tables that a later format has dropped or given another primary key, with their keys, by format. */
export const FORMER_TABLES: Record<number, Record<string, string[]>> = {
  1: {
    texts: ["thread", "id"],
    usage: ["day", "channel", "person"],
    schedules: ["id"],
    playbooks: ["room", "name", "version"],
    notes: ["id"],
  },
  2: { storage: ["id"], schedules: ["id"], playbooks: ["channel", "name", "version"], notes: ["id"] },
};
