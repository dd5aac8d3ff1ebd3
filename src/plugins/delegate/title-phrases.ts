// Each tool's title, and its line once a call has succeeded.
import { definePhrases } from "../../port/index.ts";

export const TITLES = definePhrases("delegateTools", {
  delegate: {
    en: "Delegate a sub-task",
    de: "Teilaufgabe abgeben",
    fr: "Déléguer une sous-tâche",
    es: "Delegar una subtarea",
    pt: "Delegar uma subtarefa",
    ja: "サブタスクを任せる",
    zh: "委派子任务",
  },
  delegateDone: {
    en: "Finished the sub-task {subject}",
    de: "Teilaufgabe {subject} erledigt",
    fr: "Sous-tâche {subject} terminée",
    es: "Terminé la subtarea {subject}",
    pt: "Concluí a subtarefa {subject}",
    ja: "サブタスク {subject} を終えました",
    zh: "已完成子任务 {subject}",
  },
});
