import { createRequire } from "node:module";

export const PACKAGE: { name: string; version: string; description: string } = createRequire(import.meta.url)(
  "../../package.json",
);
