import { Agent } from "threadling";

const { MODEL_ID: model, ENDPOINT_URL: endpointUrl, API_KEY: apiKey } = process.env;
const agent = new Agent({ model, endpointUrl, apiKey, servers: [{ builtin: "files" }], workspace: "." });

for await (const event of agent.run("Write a haiku about threads to haiku.txt")) {
  if (event.type === "text") process.stdout.write(event.text);
  if (event.type === "tool_end") console.log(`${event.name}: ${event.outcome}`);
}
await agent.close();
