// Reads what people attach: documents, workbooks, pages, e-mail, archives and pictures.
import { ThreadlingError } from "../../lib/errors.ts";
import { convert } from "../../lib/formats/convert.ts";
import { kindOf, LARGE_TABLE } from "../../lib/formats/kinds.ts";
import type { Host, Plugin } from "../../port/index.ts";
import { DOCUMENTS } from "./phrases.ts";

export default (host: Host): Plugin => ({
  name: "documents",
  async readFile({ name, type, data }, { vision, signal, servers }) {
    const kind = kindOf({ name, type, data });
    if (!kind) return undefined;
    if (kind === "picture" && !vision) throw new ThreadlingError("no-vision", DOCUMENTS.noVision(), "");
    const scripts = host.servers.offering("code", "run").some((server) => servers?.includes(server) ?? true);
    const conversion = { kind, name, type, data, scripts, vision };

    if (kind === "table") {
      // As plain text, a small or malformed table loses nothing.
      if (!scripts || data.length <= LARGE_TABLE) return undefined;
      return convert(conversion, signal).catch(() => undefined);
    }
    const content = await convert(conversion, signal);
    if (kind !== "html") return content;
    // A page with no text is left to be read as HTML source.
    if (!content.text) return undefined;
    return { ...content, text: `${content.text}\n\n[This is the page's text. The saved file has its HTML.]` };
  },
});
