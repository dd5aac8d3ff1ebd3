// Whether a file is what its name says. Models save text as report.docx, which no program then opens.
import { extname } from "node:path";
import { directoryOf, signedKind, startOf } from "../../lib/formats/kinds.ts";

type Test = (data: Uint8Array) => boolean;

const starts =
  (pattern: RegExp): Test =>
  (data) =>
    pattern.test(startOf(data, 1024));
const isZip = starts(/^PK/);
/** The container of the old Office formats, and of the new ones with a password. */
const isCompound = starts(/^\xd0\xcf\cQ\xe0/);
const hasPart =
  (folder: string): Test =>
  (data) =>
    isCompound(data) || (isZip(data) && directoryOf(data).includes(folder));

const AS_REPORT = (format: string): string => `If it is Markdown, call share_file again with as: "${format}".`;
const AS_TABLE = "Save the table as .csv, and share that.";
const RENAME = "Give it the ending of what it is.";

const CLAIMS: [ending: RegExp, what: string, holds: Test, remedy: string][] = [
  [/^\.pdf$/, "a PDF", (data) => signedKind(data) === "pdf", AS_REPORT("pdf")],
  [/^\.doc[xm]$/, "a Word file", hasPart("word/"), AS_REPORT("docx")],
  [/^\.xls[xmb]$/, "a workbook", hasPart("xl/"), AS_TABLE],
  [/^\.pptx$/, "a presentation", hasPart("ppt/"), 'Write Markdown to a .md file, and share that with as: "pdf".'],
  // Office also opens the RTF, HTML and XML that web applications export under these names.
  [
    /^\.(doc|xls|ppt|rtf)$/,
    "an Office file",
    starts(/^(\xd0\xcf\cQ\xe0|PK|\{\\rtf|MIME-Version:)|<(html|table|\?xml)\b/i),
    "Give it the ending of what it is, such as .md or .csv.",
  ],
  [/^\.(zip|od[tsp]|epub)$/, "a file of that type", isZip, RENAME],
  [
    /^\.(png|jpe?g|gif|webp|avif|tiff?|hei[cf])$/,
    "a picture of that type",
    (data) => signedKind(data) === "picture",
    RENAME,
  ],
  [/^\.(md|txt|csv|tsv|json|html?|xml|svg)$/, "text", (data) => !signedKind(data), RENAME],
];

/** What is wrong with the file's name, with the remedy. */
export function mislabelling(name: string, data: Uint8Array): string | undefined {
  const [, what, holds, remedy] = CLAIMS.find(([ending]) => ending.test(extname(name).toLowerCase())) ?? [];
  return holds && !holds(data) ? `${name} was not shared, because its content is not ${what}. ${remedy}` : undefined;
}
