// What the console, `doctor` and the message to the admins call each kind of the bot's parts.
import { definePhrases, type Text } from "./language.ts";

const KINDS = definePhrases("part", {
  platform: {
    en: "Platform",
    de: "Plattform",
    fr: "Plateforme",
    es: "Plataforma",
    pt: "Plataforma",
    ja: "プラットフォーム",
    zh: "平台",
  },
  channel: { en: "Channel", de: "Kanal", fr: "Canal", es: "Canal", pt: "Canal", ja: "チャンネル", zh: "频道" },
  model: { en: "Model", de: "Modell", fr: "Modèle", es: "Modelo", pt: "Modelo", ja: "モデル", zh: "模型" },
  server: {
    en: "Tool server",
    de: "Tool-Server",
    fr: "Serveur d’outils",
    es: "Servidor de herramientas",
    pt: "Servidor de ferramentas",
    ja: "ツールサーバー",
    zh: "工具服务器",
  },
  budget: { en: "Budget", de: "Budget", fr: "Budget", es: "Presupuesto", pt: "Orçamento", ja: "予算", zh: "预算" },
  knowledge: {
    en: "Knowledge",
    de: "Wissensquelle",
    fr: "Source de connaissances",
    es: "Fuente de conocimiento",
    pt: "Fonte de conhecimento",
    ja: "ナレッジ",
    zh: "知识库",
  },
  automation: {
    en: "Automation",
    de: "Automatisierung",
    fr: "Automatisation",
    es: "Automatización",
    pt: "Automação",
    ja: "自動化",
    zh: "自动化",
  },
  settings: {
    en: "Settings",
    de: "Einstellungen",
    fr: "Réglages",
    es: "Configuración",
    pt: "Configurações",
    ja: "設定",
    zh: "设置",
  },
});

/** A kind that a plug-in defines is shown untranslated. */
export const titleOfKind = (kind: string): Text =>
  Object.hasOwn(KINDS, kind) ? KINDS[kind as keyof typeof KINDS]() : kind;
