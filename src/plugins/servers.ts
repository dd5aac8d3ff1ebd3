// The built-in tool servers. The library loads this file too, so it imports nothing of the bot but types.
import type { Plugin } from "../bot/plugin.ts";
import { type McpOptions, type McpServers, startMcp } from "../mcp/index.ts";
import type { ServerSettings } from "../mcp/settings.ts";
import { type BrowserOptions, type BrowserSettings, browser } from "./browser/index.ts";
import type { ChatSettings } from "./chat/index.ts";
import { type CodeSettings, code } from "./code/index.ts";
import { type FilesSettings, files } from "./files/index.ts";
import { type ShellSettings, shell } from "./shell/index.ts";
import { type WebSettings, web } from "./web/index.ts";

export type ServerEntrySettings =
  ServerSettings | FilesSettings | BrowserSettings | ChatSettings | CodeSettings | WebSettings | ShellSettings;

/** Returns at once, and connects in the background. `plugins` holds `mcp` too, at the place of its first server. */
export function startServers(
  entries: ServerEntrySettings[],
  given: Omit<McpOptions & BrowserOptions, "names">,
): { mcp: McpServers; plugins: Plugin[] } {
  const options = { ...given, names: entries.map(({ name }) => name) };
  const configured = entries.filter((entry) => "command" in entry || "url" in entry);
  const mcp = startMcp(configured, options);
  const plugins = entries.flatMap((entry) => {
    if (entry.type === "files") return files(entry, options);
    if (entry.type === "browser") return browser(entry, options);
    if (entry.type === "code") return code(entry, options);
    if (entry.type === "web") return web(entry, options);
    if (entry.type === "shell") return shell(entry, options);
    // `chat` needs the bot, so it is among the other plug-ins.
    return entry.type === "chat" ? [] : mcp;
  });
  return { mcp, plugins: [...new Set([...plugins, mcp])] };
}
