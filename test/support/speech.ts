import { json, listen } from "./loopback.ts";

/** An OpenAI-style transcription server. By default a recording "says" its own bytes after the first, which is NUL. */
export async function startSpeech() {
  const speech = { heard: [], answer: ({ words }) => [200, { text: words }] };
  const { origin, close } = await listen(async ({ url, headers }, response, raw) => {
    const form = await new Response(raw, { headers: { "content-type": headers["content-type"] } }).formData();
    const file = form.get("file");
    const request = { url, headers, form, name: file.name, words: (await file.text()).slice(1) };
    speech.heard.push(request);
    const [status, body] = await speech.answer(request);
    json(response, status, body);
  });
  return Object.assign(speech, { url: `${origin}/v1`, close });
}

/** The options of `say` for a voice message, as each service's own app sends one. */
export function voiceMessage(chat, data, seconds = 3) {
  if (chat.name === "discord") {
    const file = { name: "voice-message.ogg", type: "audio/ogg", data, fields: { duration_secs: seconds } };
    return { files: [file], raw: { flags: 8192 } };
  }
  const fields = { subtype: "slack_audio", duration_ms: seconds * 1000 };
  return { files: [{ name: "audio_message.m4a", type: "video/mp4", data, fields }] };
}
