// The message that tells an admin of parts that stay broken.
import { definePhrases } from "../../lib/language.ts";

export const HEALTH = definePhrases("health", {
  heading: {
    en: "Something needs an admin. I say this once; `threadling doctor` and the console show how things stand.",
    de: "Hier braucht es einen Admin. Ich melde das nur einmal; `threadling doctor` und die Konsole zeigen den aktuellen Stand.",
    fr: "Un problème demande un admin. Je ne le signale qu’une fois ; `threadling doctor` et la console montrent l’état actuel.",
    es: "Algo necesita a un administrador. Lo aviso una sola vez; `threadling doctor` y la consola muestran el estado actual.",
    pt: "Algo precisa de um administrador. Aviso só uma vez; `threadling doctor` e o console mostram o estado atual.",
    ja: "管理者の対応が必要です。お知らせは一度だけです。現在の状態は `threadling doctor` とコンソールで確認できます。",
    zh: "有问题需要管理员处理。我只通知一次；`threadling doctor` 和控制台会显示当前状态。",
  },
  since: {
    en: "{kind} {name}, since {time}:",
    de: "{kind} {name}, seit {time}:",
    fr: "{kind} {name}, depuis {time} :",
    es: "{kind} {name}, desde {time}:",
    pt: "{kind} {name}, desde {time}:",
    ja: "{kind} {name}（{time} 以降）:",
    zh: "{kind} {name}，自 {time} 起：",
  },
  more: {
    en: "And {count} more.",
    de: "Und {count} weitere.",
    fr: "Et {count} de plus.",
    es: "Y {count} más.",
    pt: "E mais {count}.",
    ja: "ほかに {count} 件あります。",
    zh: "另有 {count} 项。",
  },
});
