// Checks that the `transcription` model accepts Slack's and Discord's audio formats. Many local servers accept neither.
import { inflateSync } from "node:zlib";
import { type Check, fault, ok } from "../lib/check.ts";
import { ThreadlingError } from "../lib/errors.ts";
import type { ModelSettings } from "./settings.ts";
import { transcribe } from "./speech.ts";

/** Half a second of silence each, from `ffmpeg -f lavfi -i anullsrc -t 0.5`, deflated. */
const SAMPLES = [
  {
    label: "Discord's Ogg Opus",
    extension: "ogg",
    type: "audio/ogg",
    deflated:
      "eNrzT08PZmBiQANMGluLGIX9C0qLPVITUxgZLRgbdoMl/EHKUQAjEHtO3RfCqAdSHpKYXswGFElLyy1ITQfJiQBxal5yfkpqka1PYlmyQk5mUj5QJdgklh9xSJYCsex/+Zec/HxQIMH0s+/Ew/NT9k2X+9WUt0GCSVvncM8N7uus2/YKXKI9DwCjblVQ",
  },
  {
    label: "Slack's AAC",
    extension: "m4a",
    type: "audio/m4a",
    deflated:
      "eNqVEb1OwkD4uxa0JpgwYDSmQ42w6WLQTYMbi5PRwbgU7gqVO9r0DhKZOvoSvo3P4BuY+ADO4ndHSQ9INH65777/fwDwI/Wc3rSvAwAHNI1lIhDPUH4XSTIFAC6mQwor4H4CkC8goF8JZNVrXe7Ar+Dga6ksHCH/qEampruZDetaOvL/uk1GlUTqMy5VGaHzVopY8ipoHCITCLo++1UOcNy5ezPC6ZDybGmRyWRse96iTLvhmHKmfUhXxOMImboUK0mbdKH3acYia4TaJONB0VxNqh5H/kkqSS2fB5G2w42xHagvW0W4YJJKc7Y8z1voVkG639kzMbsv+H1XUVNtePcfsIUccfToUpk1FacBz6zHVHH1Rn3spG9V1rhT0AbaZoWtUuhR109Kf1fnPJSDlOqALOG8qEPmc5O9N0ihtNjZLydU6ZnPBVPL2Y/sQ+DxsjBNuX0ML15c24syxpCeCBoqchBs/4U/KS5iJg==",
  },
];

export async function checkTranscription(model: ModelSettings): Promise<Check> {
  const name = "Transcription";
  for (const { label, deflated, ...format } of SAMPLES) {
    const data = inflateSync(Buffer.from(deflated, "base64"));
    try {
      await transcribe(model, { ...format, data }, new AbortController().signal, { retries: 0 });
    } catch (error) {
      if (!(error instanceof ThreadlingError)) throw error;
      return fault(name, `A recording in ${label} was not transcribed. ${error.message}`, error.remedy);
    }
  }
  return ok(name, `${model.id} takes ${SAMPLES.map(({ label }) => label).join(" and ")}.`);
}
