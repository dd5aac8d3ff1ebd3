// The services that `add` knows by name, with their makers' own MCP servers.

export interface Service {
  name: string;
  label: string;
  aliases?: string[];
  url: string;
  /** The kind of key, and its `Authorization` scheme. Absent if the service takes no key. */
  key?: { label: string; scheme?: string };
  /** The address to use with OAuth. Absent if the service has no dynamic client registration. */
  signInUrl?: string;
}

const withSignIn = (url: string): Pick<Service, "url" | "signInUrl"> => ({ url, signInUrl: url });

export const CATALOGUE: Service[] = [
  {
    name: "github",
    label: "GitHub",
    url: "https://api.githubcopilot.com/mcp/",
    key: { label: "a personal access token from https://github.com/settings/personal-access-tokens" },
  },
  {
    name: "linear",
    label: "Linear",
    ...withSignIn("https://mcp.linear.app/mcp"),
    key: { label: "a Linear API key" },
  },
  { name: "notion", label: "Notion", ...withSignIn("https://mcp.notion.com/mcp") },
  {
    name: "atlassian",
    label: "Atlassian",
    aliases: ["jira", "confluence"],
    ...withSignIn("https://mcp.atlassian.com/v2/mcp"),
  },
  {
    name: "sentry",
    label: "Sentry",
    ...withSignIn("https://mcp.sentry.dev/mcp"),
    key: { label: "a Sentry auth token", scheme: "Sentry-Bearer" },
  },
  {
    name: "stripe",
    label: "Stripe",
    ...withSignIn("https://mcp.stripe.com"),
    key: { label: "a Stripe API key with the Agent tag" },
  },
  {
    name: "huggingface",
    label: "Hugging Face",
    aliases: ["hf"],
    url: "https://huggingface.co/mcp",
    signInUrl: "https://huggingface.co/mcp?login",
    key: { label: "a token from https://huggingface.co/settings/tokens" },
  },
];
