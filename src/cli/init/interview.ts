import * as clack from "@clack/prompts";
import { bareToken, type Variable } from "../../config/environment.ts";
import { DEFAULT_MODEL } from "../../config/model.ts";
import { type Check, fault } from "../../lib/check.ts";
import { PRESETS, presetAt } from "../../models/presets.ts";
import { applicationIdOf, discordInviteLink } from "../../platforms/discord/setup.ts";
import { checkSlack, slackCreateLink, slackManifest } from "../../platforms/slack/setup.ts";
import { describe, safe } from "../checks.ts";
import { answer, askHidden, askText } from "../setup/prompts.ts";
import { keyFor } from "./model.ts";
import {
  checkPart,
  type Given,
  isWrongValue,
  modelsAt,
  PARTS,
  type Plan,
  pick,
  platformsAt,
  TOOLS,
  USUAL_TOOLS,
  type Values,
  type Where,
} from "./plan.ts";

const SLACK_TOKEN = `Under Install App, install it. Copy the Bot User OAuth Token (xoxb-…).`;
const SLACK_APP_TOKEN = "Under Basic Information > App-Level Tokens, generate one with connections:write (xapp-…).";
const DISCORD_STEPS = `1. At https://discord.com/developers/applications, press New Application.
2. Under Installation, set Install Link to None.
3. Under Bot, turn off Public Bot and turn on Message Content Intent.
4. Press Reset Token, and copy the token.`;

/** Asks for what the flags have not said. */
export async function interview(given: Given): Promise<Plan> {
  const values: Values = {};
  for (const name of platformsAt(given.where ?? (await askWhere()))) {
    const ask = name === "slack" ? askSlack : askDiscord;
    Object.assign(values, await ask(pick(given.values, PARTS[name]), given.check));
  }
  const model = await askUntilValid(
    pick(given.values, PARTS.model),
    (known) => askModel(known, given.check),
    given.tryModel,
  );
  return { values: { ...values, ...model }, ...(await askTools(given)) };
}

const askWhere = (): Promise<Where> =>
  answer(
    clack.select<Where>({
      message: "Where should the bot work?",
      options: [
        { value: "slack", label: "Slack" },
        { value: "discord", label: "Discord" },
        { value: "both", label: "Both" },
        { value: "terminal", label: "Only in this terminal, for now" },
      ],
    }),
  );

async function askTools({ tools, knowledge }: Given): Promise<Pick<Plan, "tools" | "knowledge">> {
  if (tools) return { tools, knowledge };
  const offered = { ...TOOLS, ...(!knowledge && { knowledge: "answers from a folder of your documents" }) };
  const chosen = await answer(
    clack.multiselect({
      message: "Which tools? `threadling add` connects other services later.",
      options: Object.entries(offered).map(([value, hint]) => ({ value, hint })),
      initialValues: USUAL_TOOLS,
      required: false,
    }),
  );
  return {
    tools: chosen.filter((name) => name !== "knowledge"),
    knowledge: chosen.includes("knowledge") ? await askText("The folder of documents", "./handbook") : knowledge,
  };
}

async function askSecret(values: Values, name: Variable, optional = false): Promise<Values> {
  const ifEmpty = values[name] ? "Enter keeps the one that is set" : optional ? "Enter for none" : undefined;
  return { ...values, [name]: bareToken(await askHidden(name, ifEmpty)) || values[name] };
}

/** Asks again until the check passes, or the person chooses to keep what they entered. */
async function askUntilValid(
  known: Values,
  ask: (values: Values) => Promise<Values>,
  attempt: (values: Values) => Promise<Check[]>,
): Promise<Values> {
  for (let values = await ask(known); ; values = await ask(values)) {
    clack.log.message("Checking…");
    const checks = await attempt(values);
    if (checks.length) clack.log.message(checks.map(describe).join("\n"));
    const wrong = checks.find(isWrongValue);
    if (!wrong) return values;
    // A malformed value would stop every command, so keeping it is not offered.
    if (wrong.name === "Settings") continue;
    const question = { message: "Enter it again?", active: "Yes", inactive: "No, keep it as it is" };
    if (!(await answer(clack.confirm(question)))) return values;
  }
}

/** Outside clack's frame, which would break a long link into lines. */
function showLink(purpose: string, link: string): void {
  clack.log.step(purpose);
  console.log(`\n${link}\n`);
}

async function askSlack(known: Values, online: boolean): Promise<Values> {
  const overHttp = known.SLACK_SIGNING_SECRET && !known.SLACK_APP_TOKEN;
  const manifest = slackManifest({ publicUrl: overHttp ? known.PUBLIC_URL : undefined });
  showLink("Create the Slack app with this link, unless you have it already:", slackCreateLink(manifest));
  clack.log.info(SLACK_TOKEN);
  const bot = await askUntilValid(
    known,
    (values) => askSecret(values, "SLACK_BOT_TOKEN"),
    async ({ SLACK_BOT_TOKEN: botToken = "", SLACK_API_URL: apiUrl }) => {
      if (!/^xoxb-[!#-&(-;=?-~]+$/.test(botToken)) return [fault("Settings", "That is not a bot token.", SLACK_TOKEN)];
      const checks = online ? await checkSlack({ botToken, apiUrl: apiUrl?.replace(/\/*$/, "/") }) : [];
      return checks.map((check) => safe(check, [botToken]));
    },
  );
  if (!overHttp) clack.log.info(SLACK_APP_TOKEN);
  return askUntilValid(
    bot,
    (values) => askSecret(values, overHttp ? "SLACK_SIGNING_SECRET" : "SLACK_APP_TOKEN"),
    async (values) => (await checkPart("slack", values, online)).filter(({ name }) => !/bot token|scopes/.test(name)),
  );
}

async function askDiscord(known: Values, online: boolean): Promise<Values> {
  clack.log.info(DISCORD_STEPS);
  const values = await askUntilValid(
    known,
    (earlier) => askSecret(earlier, "DISCORD_TOKEN"),
    // The invite comes next, so it is no fault yet that the bot is in no server.
    async (tried) => (await checkPart("discord", tried, online)).filter(({ name }) => name !== "Discord servers"),
  );
  const application = applicationIdOf(values.DISCORD_TOKEN ?? "");
  if (application) showLink("Invite the bot to your server with this link:", discordInviteLink(application));
  return values;
}

async function askModelId(listed: string[], usual?: string): Promise<string> {
  const message = "The model's id there";
  if (!listed.length) return askText(message, usual);
  // A list may leave out aliases.
  const options = [...listed.map((value) => ({ value })), { value: "", label: "Another" }];
  const initialValue = listed.find((id) => id === usual);
  return (await answer(clack.select({ message, options, initialValue, maxItems: 12 }))) || askText(message);
}

async function askModel(known: Values, online: boolean): Promise<Values> {
  const options = [
    { value: "hosted", label: "Hugging Face Inference Providers", hint: "many open models, with one token" },
    { value: "other", label: "An OpenAI-compatible server", hint: "at any address" },
    ...PRESETS.map(({ name, label, keys }) => ({ value: name, label, hint: keys ? undefined : "on this machine" })),
  ];
  const wasOwn = Boolean(known.ENDPOINT_URL);
  const before = wasOwn ? (presetAt(known.ENDPOINT_URL)?.name ?? "other") : "hosted";
  const choice = await answer(clack.select({ message: "Which model?", options, initialValue: before }));
  const preset = PRESETS.find(({ name }) => name === choice);
  const usualId = (choice === before ? known.MODEL_ID : undefined) ?? preset?.model;
  if (choice !== "hosted") {
    const usualUrl = preset?.endpointUrl ?? known.ENDPOINT_URL ?? "http://localhost:11434/v1";
    const ENDPOINT_URL = preset?.keys ? usualUrl : await askText("Its address", usualUrl);
    if (preset?.keys) clack.log.info(`Make a key at ${preset.keys}.`);
    const key = keyFor({ ENDPOINT_URL }, known);
    const server = await askSecret({ ENDPOINT_URL, API_KEY: key, HF_TOKEN: known.HF_TOKEN }, "API_KEY", !preset?.keys);
    return { ...server, MODEL_ID: await askModelId(online ? await modelsAt(server) : [], usualId) };
  }
  clack.log.info("Make a token that may call Inference Providers at https://huggingface.co/settings/tokens.");
  const hosted = await askSecret(pick(known, wasOwn ? ["HF_TOKEN"] : PARTS.model), "HF_TOKEN");
  return { ...hosted, MODEL_ID: await askText("The model's id", usualId ?? DEFAULT_MODEL) };
}
