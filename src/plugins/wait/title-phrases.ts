// Each tool's title, and its line once a call has succeeded.
import { definePhrases } from "../../port/index.ts";

export const TITLES = definePhrases("waitTools", {
  wait: {
    en: "Wait",
    de: "Warten",
    fr: "Attendre",
    es: "Esperar",
    pt: "Aguardar",
    ja: "待機",
    zh: "等待",
  },
  waitDone: {
    en: "Waited",
    de: "Gewartet",
    fr: "Attente terminée",
    es: "Esperé",
    pt: "Aguardei",
    ja: "待機しました",
    zh: "等待结束",
  },
});
