#!/usr/bin/env node
import { startApp } from "../app.ts";
import { loadSettings, requireModel } from "../config/index.ts";
import { explain } from "../core/errors.ts";
import { createLog } from "./log.ts";

try {
  const settings = loadSettings({ folder: process.argv[3], cwd: process.cwd(), env: process.env });
  requireModel(settings);
  const app = await startApp(settings, { log: await createLog(settings) });
  for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => app.stop().then(() => process.exit(0)));
} catch (error) {
  console.error(explain(error));
  process.exit(1);
}
