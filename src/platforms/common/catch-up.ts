import type { Place } from "../../agent/scope.ts";
import type { MissedOptions } from "../../port/platform.ts";

/** Reads one place for `Platform.missed`, and returns whether that worked. A failure goes to `onFailure`. */
export async function* readPlace<T>(
  place: Place,
  reading: AsyncIterable<T>,
  { onFailure }: MissedOptions,
): AsyncGenerator<T, boolean> {
  try {
    yield* reading;
    return true;
  } catch (error) {
    if (!onFailure) throw error;
    onFailure(place, error);
    return false;
  }
}
