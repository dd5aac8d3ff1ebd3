// The built-in plug-ins that need no store or options, so that the library always has them too.
// To remove one, delete its folder and its line.
export { default as delegate } from "./delegate/index.ts";
