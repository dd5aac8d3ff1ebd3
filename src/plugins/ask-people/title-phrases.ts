// Each tool's title, and its line once a call has succeeded.
import { definePhrases } from "../../port/index.ts";

export const TITLES = definePhrases("askPeopleTools", {
  askPeople: {
    en: "Ask people",
    de: "Personen fragen",
    fr: "Poser une question",
    es: "Preguntar a la gente",
    pt: "Perguntar às pessoas",
    ja: "メンバーに質問",
    zh: "向大家提问",
  },
  askPeopleDone: {
    en: "Collected the answers",
    de: "Antworten gesammelt",
    fr: "Réponses recueillies",
    es: "Recogí las respuestas",
    pt: "Recolhi as respostas",
    ja: "回答を集めました",
    zh: "已收集回答",
  },
});
