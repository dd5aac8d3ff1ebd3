import { execSync } from "node:child_process";

/** Some tests run the built bot. */
export function setup() {
  if (!process.env.SKIP_BUILD) execSync("npm run --silent build", { stdio: "inherit" });
}
