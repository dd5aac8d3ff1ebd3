// Each tool's title, and its line once a call has succeeded.
import { definePhrases } from "../../port/index.ts";

export const TITLES = definePhrases("codeTools", {
  run: {
    en: "Run a script",
    de: "Skript ausführen",
    fr: "Exécuter un script",
    es: "Ejecutar un script",
    pt: "Executar um script",
    ja: "スクリプトを実行",
    zh: "运行脚本",
  },
  runDone: {
    en: "Ran a script",
    de: "Skript ausgeführt",
    fr: "Script exécuté",
    es: "Ejecuté un script",
    pt: "Executei um script",
    ja: "スクリプトを実行しました",
    zh: "已运行脚本",
  },
  totals: {
    en: "Add up a table",
    de: "Tabelle auswerten",
    fr: "Totaliser un tableau",
    es: "Sumar una tabla",
    pt: "Somar uma tabela",
    ja: "表を集計",
    zh: "汇总表格",
  },
  totalsDone: {
    en: "Added up {subject}",
    de: "{subject} ausgewertet",
    fr: "Totaux de {subject} calculés",
    es: "Sumé {subject}",
    pt: "Somei {subject}",
    ja: "{subject} を集計しました",
    zh: "已汇总 {subject}",
  },
  chart: {
    en: "Draw a chart",
    de: "Diagramm zeichnen",
    fr: "Tracer un graphique",
    es: "Dibujar un gráfico",
    pt: "Desenhar um gráfico",
    ja: "グラフを描く",
    zh: "绘制图表",
  },
  chartDone: {
    en: "Drew a chart",
    de: "Diagramm gezeichnet",
    fr: "Graphique tracé",
    es: "Dibujé un gráfico",
    pt: "Desenhei um gráfico",
    ja: "グラフを描きました",
    zh: "已绘制图表",
  },
});
