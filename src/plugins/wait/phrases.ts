// What a `wait` is for. Each completes the card's "Waiting for".
import { definePhrases } from "../../port/index.ts";

export const WAITING = definePhrases("waiting", {
  toChange: {
    en: "{tool} to change",
    de: "Änderung bei {tool}",
    fr: "un changement de {tool}",
    es: "un cambio en {tool}",
    pt: "uma mudança em {tool}",
    ja: "{tool} の変化",
    zh: "{tool} 发生变化",
  },
  toSay: {
    en: "{tool} to say {texts}",
    de: "Meldung {texts} von {tool}",
    fr: "que {tool} indique {texts}",
    es: "que {tool} diga {texts}",
    pt: "que {tool} informe {texts}",
    ja: "{tool} が {texts} を返すまで",
    zh: "{tool} 返回 {texts}",
  },
  quoted: {
    en: "“{text}”",
    de: "„{text}“",
    fr: "« {text} »",
    es: "«{text}»",
    pt: "“{text}”",
    ja: "「{text}」",
    zh: "“{text}”",
  },
  or: {
    en: " or ",
    de: " oder ",
    fr: " ou ",
    es: " o ",
    pt: " ou ",
    ja: "または",
    zh: "或",
  },
  lastFailed: {
    en: "{label} (the last check failed)",
    de: "{label} (die letzte Prüfung ist fehlgeschlagen)",
    fr: "{label} (la dernière vérification a échoué)",
    es: "{label} (la última comprobación falló)",
    pt: "{label} (a última verificação falhou)",
    ja: "{label}（前回の確認は失敗）",
    zh: "{label}（上次检查失败）",
  },
});
