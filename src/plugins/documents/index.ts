// Reads what people attach: documents, workbooks, pages, e-mail and pictures.
import type { Scope } from "../../agent/scope.ts";
import { convert } from "../../lib/formats/convert.ts";
import { kindOf, LARGE_TABLE } from "../../lib/formats/kinds.ts";
import type { Plugin } from "../../port/plugin.ts";
import type { BuiltinHost } from "../host.ts";

type Options = Pick<Scope, "servers"> & { vision: boolean; signal: AbortSignal };

export const documents = (host: Pick<BuiltinHost, "settings">): Plugin => ({
  name: "documents",
  async readFile({ name, type, data }, { vision, signal, servers }: Options) {
    const kind = kindOf({ name, type, data });
    if (!kind) return undefined;
    if (kind === "picture" && !vision) throw new Error("It is a picture, and `vision` is off for this model.");
    const scripts = host.settings.servers.some(
      ({ type, name, allowedTools }) =>
        type === "code" && (servers?.includes(name) ?? true) && (allowedTools?.includes("run") ?? true),
    );
    const conversion = { kind, name, type, data, scripts };

    if (kind === "table") {
      // As plain text, a small or malformed table loses nothing.
      if (!scripts || data.length <= LARGE_TABLE) return undefined;
      return convert(conversion, signal).catch(() => undefined);
    }
    const content = await convert(conversion, signal);
    if (kind !== "html") return content;
    // Of a page that is all script, the source says more.
    return content.text
      ? { text: `${content.text}\n\n[This is the page's text. The saved file has its HTML.]` }
      : undefined;
  },
});
