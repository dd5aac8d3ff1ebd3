// Files as a real office program saves them.
import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, parse } from "node:path";
import { promisify } from "node:util";

const OASIS = {
  office: "office",
  text: "text",
  table: "table",
  style: "style",
  draw: "drawing",
  number: "datastyle",
  presentation: "presentation",
  svg: "svg-compatible",
  fo: "xsl-fo-compatible",
  of: "of",
};
const NAMESPACES = [
  ...Object.entries(OASIS).map(
    ([prefix, name]) =>
      `xmlns:${prefix}="urn:oasis:names:tc:opendocument:xmlns:${name}:${prefix === "of" ? "1.2" : "1.0"}"`,
  ),
  'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xlink="http://www.w3.org/1999/xlink"',
].join(" ");

/** OpenDocument as one XML file. `kind` is `text`, `spreadsheet` or `presentation`. */
export const flat = (kind, { styles = "", masters = "", body }) =>
  `<?xml version="1.0" encoding="UTF-8"?>
<office:document ${NAMESPACES} office:version="1.3" office:mimetype="application/vnd.oasis.opendocument.${kind}">
<office:styles/><office:automatic-styles>${styles}</office:automatic-styles>
<office:master-styles>${masters}</office:master-styles>
<office:body><office:${kind}>${body}</office:${kind}></office:body></office:document>`;

/** Saves the file `name` in each format, and gives the bytes by ending. */
export async function saveAs(soffice, name, source, endings) {
  const folder = mkdtempSync(join(tmpdir(), "threadling-office-"));
  try {
    writeFileSync(join(folder, name), source);
    const files = {};
    // One start writes one format. The first also makes the profile, which the others reuse.
    for (const ending of endings) {
      const flags = [`-env:UserInstallation=file://${folder}/profile`, "--headless", "--convert-to", ending];
      await promisify(execFile)(soffice, [...flags, name], { cwd: folder });
      files[ending] = readFileSync(join(folder, `${parse(name).name}.${ending}`));
    }
    return files;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
