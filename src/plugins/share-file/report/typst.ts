// Loads Typst's WebAssembly compiler. The build compresses it, since it is 28 MB.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";
import type * as Typst from "@myriaddreamin/typst-ts-web-compiler";
import { assetPath } from "../../../lib/package.ts";

export const typst: typeof Typst = await import(pathToFileURL(assetPath("typst/index.mjs")).href);
typst.initSync({ module: gunzipSync(readFileSync(assetPath("typst/compiler.wasm.gz"))) });
