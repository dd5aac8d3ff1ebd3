import { startBot } from "threadling/bot";
import { httpChat } from "./http-chat.ts";

const { CHAT_URL: url, CHAT_TOKEN: token } = process.env;
if (!url || !token) throw new Error("Set CHAT_URL and CHAT_TOKEN.");

const bot = await startBot({ platforms: [httpChat({ url, token })] });
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => bot.stop());
