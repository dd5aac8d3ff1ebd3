// Each tool's title, and its line once a call has succeeded.
import { definePhrases } from "../../port/index.ts";

export const TITLES = definePhrases("knowledgeTools", {
  search: {
    en: "Search the documents",
    de: "Dokumente durchsuchen",
    fr: "Chercher dans les documents",
    es: "Buscar en los documentos",
    pt: "Pesquisar nos documentos",
    ja: "ドキュメントを検索",
    zh: "搜索文档",
  },
  searchDone: {
    en: "Searched the documents for {subject}",
    de: "Dokumente nach {subject} durchsucht",
    fr: "Recherche de {subject} dans les documents",
    es: "Busqué {subject} en los documentos",
    pt: "Pesquisei {subject} nos documentos",
    ja: "ドキュメントで {subject} を検索しました",
    zh: "已在文档中搜索 {subject}",
  },
  read: {
    en: "Read a document",
    de: "Dokument lesen",
    fr: "Lire un document",
    es: "Leer un documento",
    pt: "Ler um documento",
    ja: "ドキュメントを読む",
    zh: "阅读文档",
  },
  readDone: {
    en: "Read a document",
    de: "Dokument gelesen",
    fr: "Document lu",
    es: "Leí un documento",
    pt: "Li um documento",
    ja: "ドキュメントを読みました",
    zh: "已阅读文档",
  },
});
