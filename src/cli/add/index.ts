import { ThreadlingError } from "../../lib/errors.ts";

export async function add(what: string, _args: string[], _options: object): Promise<void> {
  throw new ThreadlingError("usage", `${what} cannot be added yet.`, "Write its entry in agent.json.");
}
