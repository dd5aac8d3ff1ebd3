import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));

/** For `NODE_OPTIONS`, so that `node FILE` does what `npx tsx FILE` does. */
export const WITH_TSX = `--import=${pathToFileURL(createRequire(import.meta.url).resolve("tsx"))}`;

export function writeFiles(folder, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

/** A user's project outside the checkout: the built package, what it depends on, `@types/node`, and these files. */
export function createProject(files) {
  const folder = mkdtempSync(join(tmpdir(), "threadling-project-"));
  for (const name of ["package.json", "dist"]) {
    cpSync(join(CHECKOUT, name), join(folder, "node_modules/threadling", name), { recursive: true });
  }
  const { packages } = JSON.parse(readFileSync(join(CHECKOUT, "package-lock.json"), "utf8"));
  for (const [path, { dev }] of Object.entries(packages)) {
    const wanted = !dev || ["node_modules/@types/node", "node_modules/undici-types"].includes(path);
    if (!wanted || path.lastIndexOf("node_modules/") !== 0 || !existsSync(join(CHECKOUT, path))) continue;
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    symlinkSync(join(CHECKOUT, path), join(folder, path), "junction");
  }
  writeFiles(folder, { "package.json": '{ "type": "module" }', ...files });
  return { path: (file = "") => join(folder, file), remove: () => rmSync(folder, { recursive: true, force: true }) };
}

/** Checks these files strictly, and the declarations that they reach too. */
export function typeCheck(folder, files) {
  const compilerOptions = {
    target: "es2023",
    lib: ["es2023"],
    module: "nodenext",
    types: ["node"],
    strict: true,
    noUncheckedIndexedAccess: true,
    skipLibCheck: false,
    noEmit: true,
    allowImportingTsExtensions: true,
    // Or a linked package would find the checkout's development dependencies.
    preserveSymlinks: true,
  };
  writeFiles(folder, { "tsconfig.check.json": JSON.stringify({ compilerOptions, files }) });
  const args = [join(CHECKOUT, "node_modules/typescript/bin/tsc"), "--project", "tsconfig.check.json"];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: folder, encoding: "utf8" });
  return { status, errors: stdout + stderr };
}
