// Each tool's title, and its line once a call has succeeded.
import { definePhrases } from "../../port/index.ts";

export const TITLES = definePhrases("shellTools", {
  run: {
    en: "Run a command",
    de: "Befehl ausführen",
    fr: "Exécuter une commande",
    es: "Ejecutar un comando",
    pt: "Executar um comando",
    ja: "コマンドを実行",
    zh: "运行命令",
  },
  runDone: {
    en: "Ran {subject}",
    de: "{subject} ausgeführt",
    fr: "Exécution de {subject}",
    es: "Ejecuté {subject}",
    pt: "Executei {subject}",
    ja: "{subject} を実行しました",
    zh: "已运行 {subject}",
  },
});
