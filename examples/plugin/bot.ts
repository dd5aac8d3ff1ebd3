import { startBot } from "threadling/bot";
import { rota } from "./rota.ts";

const { ROTA_CHANNEL = "", ROTA_TOKEN: token } = process.env;
const [platform, channel] = ROTA_CHANNEL.split(":");
if (!platform || !channel || !token) throw new Error("Set ROTA_TOKEN, and ROTA_CHANNEL as slack:CHANNEL_ID.");

const bot = await startBot({ plugins: [(host) => rota(host, { place: { platform, channel }, token })] });
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => bot.stop());
