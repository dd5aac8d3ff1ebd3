// Phrases that several parts of the bot share.
import { definePhrases } from "./language.ts";

export const COMMON = definePhrases("common", {
  stop: {
    en: "Stop",
    de: "Stopp",
    fr: "Arrêter",
    es: "Detener",
    pt: "Parar",
    ja: "停止",
    zh: "停止",
  },
  done: {
    en: "Done.",
    de: "Erledigt.",
    fr: "C’est fait.",
    es: "Listo.",
    pt: "Pronto.",
    ja: "完了しました。",
    zh: "已完成。",
  },
  someone: {
    en: "someone",
    de: "jemand",
    fr: "quelqu’un",
    es: "alguien",
    pt: "alguém",
    ja: "不明なユーザー",
    zh: "某人",
  },
});
