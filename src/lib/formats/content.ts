/** What the model gets of a file. */
export interface FileContent {
  text: string;
  picture?: { type: string; data: Uint8Array };
  /** Files inside this one, such as an e-mail's attachments. Each is saved and read in turn. */
  parts?: { name: string; type?: string; data: Uint8Array }[];
}
