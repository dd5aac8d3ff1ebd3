// Each tool's title, and its line once a call has succeeded.
import { definePhrases } from "../../port/index.ts";

export const TITLES = definePhrases("shareFileTools", {
  shareFile: {
    en: "Share a file",
    de: "Datei teilen",
    fr: "Partager un fichier",
    es: "Compartir un archivo",
    pt: "Compartilhar um arquivo",
    ja: "ファイルを共有",
    zh: "分享文件",
  },
  shareFileDone: {
    en: "Shared {subject}",
    de: "{subject} geteilt",
    fr: "Partage de {subject}",
    es: "Compartí {subject}",
    pt: "Compartilhei {subject}",
    ja: "{subject} を共有しました",
    zh: "已分享 {subject}",
  },
});
