import type { Place } from "../../agent/scope.ts";

// The SDK types a message differently for each event and method. These are the fields that all of them share.

export interface SlackMessage {
  type?: string;
  subtype?: string;
  ts: string;
  thread_ts?: string;
  latest_reply?: string;
  client_msg_id?: string;
  user?: string;
  bot_id?: string;
  bot_profile?: { name?: string };
  username?: string;
  edited?: object;
  text?: string;
  blocks?: SlackNode[];
  attachments?: SlackAttachment[];
  files?: SlackFile[];
  metadata?: { event_payload?: { marker?: string } };
}

/** A block, or anything inside one. */
export interface SlackNode {
  type?: string;
  text?: string | SlackNode;
  title?: string | SlackNode;
  elements?: SlackNode[];
  fields?: SlackNode[];
  accessory?: SlackNode;
  rows?: (SlackNode | null)[][];
  style?: string | { code?: boolean };
  url?: string;
  alt_text?: string;
  name?: string;
  value?: string | number;
  range?: string;
  fallback?: string;
  user_id?: string;
  channel_id?: string;
  usergroup_id?: string;
}

export interface SlackAttachment {
  is_share?: boolean;
  author_name?: string;
  pretext?: string;
  title?: string;
  title_link?: string;
  text?: string;
  fallback?: string;
  footer?: string;
  fields?: { title?: string; value?: string }[];
  blocks?: SlackNode[];
  message_blocks?: { message?: { blocks?: SlackNode[] } }[];
  files?: SlackFile[];
}

export interface SlackFile {
  id?: string;
  name?: string;
  title?: string;
  mimetype?: string;
  size?: number;
  file_access?: string;
  url_private?: string;
  url_private_download?: string;
}

export function placeOf(channel: string, thread?: string): Place {
  return { platform: "slack", channel, ...(thread && { thread }), ...(channel.startsWith("D") && { direct: true }) };
}

export const timeOf = (ts: string): number => Math.round(Number(ts) * 1000);
export const tsOf = (time: number): string => (Math.max(time, 0) / 1000).toFixed(6);
export const byTime = (a: SlackMessage, b: SlackMessage): number => Number(a.ts) - Number(b.ts);
