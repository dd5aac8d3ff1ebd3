export type { Conversation, ConversationItem } from "../agent/conversation.ts";
