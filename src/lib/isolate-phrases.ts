// Why an isolated process was ended, each as a clause.
import { definePhrases } from "./language.ts";

export const BOUND = definePhrases("bounds", {
  output: {
    en: "it gives over {megabytes} MB",
    de: "sie ergibt über {megabytes} MB",
    fr: "le résultat dépasse {megabytes} Mo",
    es: "produce más de {megabytes} MB",
    pt: "gera mais de {megabytes} MB",
    ja: "結果が{megabytes} MBを超えます",
    zh: "结果超过 {megabytes} MB",
  },
  time: {
    en: "it takes over {seconds} seconds",
    de: "sie braucht über {seconds} Sekunden",
    fr: "il faut plus de {seconds} secondes",
    es: "tarda más de {seconds} segundos",
    pt: "leva mais de {seconds} segundos",
    ja: "{seconds}秒以上かかります",
    zh: "耗时超过 {seconds} 秒",
  },
  memory: {
    en: "it needs over {megabytes} MB of memory",
    de: "sie braucht über {megabytes} MB Arbeitsspeicher",
    fr: "il faut plus de {megabytes} Mo de mémoire",
    es: "necesita más de {megabytes} MB de memoria",
    pt: "precisa de mais de {megabytes} MB de memória",
    ja: "{megabytes} MBを超えるメモリが必要です",
    zh: "需要超过 {megabytes} MB 内存",
  },
  crash: {
    en: "its process crashed",
    de: "ihr Prozess ist abgestürzt",
    fr: "son processus a planté",
    es: "su proceso falló",
    pt: "o processo falhou",
    ja: "処理が異常終了しました",
    zh: "处理进程崩溃了",
  },
});
