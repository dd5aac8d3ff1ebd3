// The built-in plug-ins that the library has too. To remove one, delete its folder and its line.
export { default as documents } from "./documents/index.ts";
export { default as knowledge } from "./knowledge/index.ts";
