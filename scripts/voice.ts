// Sends synthetic speech through the bot to a real transcription server, as Slack and Discord would deliver it.
// Needs espeak-ng and ffmpeg. docs/figures.md has the command for a small server.
//
//     npx tsx scripts/voice.ts ENDPOINT_URL MODEL_ID
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { checkTranscription } from "../src/models/check-speech.ts";
import { says } from "../test/support/model.ts";
import { voiceMessage } from "../test/support/speech.ts";
import { Team } from "../test/support/team.ts";

const SENTENCES = [
  "Please book the small room for tomorrow morning.",
  "What is the weather in London today?",
  "Send the report to the sales team.",
];
const CODECS = { slack: ["clip.m4a", "aac"], discord: ["clip.ogg", "libopus"] };
/** A tiny model mishears a synthetic voice now and then. A wrong format or a lost transcript gives next to nothing. */
const PASS_SHARE = 0.6;

const [endpointUrl, id] = process.argv.slice(2);
if (!endpointUrl || !id) throw new Error("Give the server's address and the model's id.");
const wordsOf = (text: string): string[] => text.toLowerCase().match(/[a-z]+/g) ?? [];

const check = await checkTranscription({ id, name: "speech", endpointUrl });
console.log(`doctor: ${check.status}. ${check.detail}`);

for (const [platform, [name = "", codec = ""]] of Object.entries(CODECS)) {
  const team = await Team.gather(platform);
  try {
    team.model.script = () => says("Heard.");
    await team.start({ transcription: "speech", models: { speech: { id, endpointUrl } }, servers: [] });
    let right = 0;
    for (const sentence of SENTENCES) {
      const file = join(team.dir, name);
      const input = execFileSync("espeak-ng", ["-v", "en-us", "-s", "140", "--stdout", sentence]);
      execFileSync("ffmpeg", ["-v", "error", "-y", "-i", "-", "-ar", "48000", "-c:a", codec, "-b:a", "32k", file], {
        input,
      });
      const thread = team.mention("", voiceMessage(team.chat, readFileSync(file)));
      await thread.shows("Heard.");
      const [, heard = ""] = /misheard[^>]*>\n(.*)/.exec(team.model.requests.at(-1).body.messages.at(-1).content) ?? [];
      console.log(`${platform}: "${sentence}" → "${heard}"`);
      right += wordsOf(sentence).filter((word) => wordsOf(heard).includes(word)).length;
    }
    const all = SENTENCES.flatMap(wordsOf).length;
    console.log(`${platform}: ${right} of ${all} words reached the model as the request.`);
    if (right < all * PASS_SHARE) process.exitCode = 1;
  } finally {
    await team.close();
  }
}
