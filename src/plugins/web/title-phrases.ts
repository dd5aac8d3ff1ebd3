// Each tool's title, and its line once a call has succeeded.
import { definePhrases } from "../../port/index.ts";

export const TITLES = definePhrases("webTools", {
  fetch: {
    en: "Read a web page",
    de: "Webseite lesen",
    fr: "Lire une page web",
    es: "Leer una página web",
    pt: "Ler uma página da web",
    ja: "ウェブページを読む",
    zh: "阅读网页",
  },
  fetchDone: {
    en: "Read {subject}",
    de: "{subject} gelesen",
    fr: "Lecture de {subject}",
    es: "Leí {subject}",
    pt: "Li {subject}",
    ja: "{subject} を読みました",
    zh: "已阅读 {subject}",
  },
  search: {
    en: "Search the web",
    de: "Im Web suchen",
    fr: "Chercher sur le web",
    es: "Buscar en la web",
    pt: "Pesquisar na web",
    ja: "ウェブを検索",
    zh: "搜索网络",
  },
  searchDone: {
    en: "Searched the web for {subject}",
    de: "Im Web nach {subject} gesucht",
    fr: "Recherche de {subject} sur le web",
    es: "Busqué {subject} en la web",
    pt: "Pesquisei {subject} na web",
    ja: "ウェブで {subject} を検索しました",
    zh: "已在网上搜索 {subject}",
  },
});
