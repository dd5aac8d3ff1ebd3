export type { Conversation } from "../agent/tool.ts";
