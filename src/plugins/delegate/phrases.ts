import { definePhrases } from "../../port/index.ts";

export const DELEGATE = definePhrases("delegate", {
  subtask: {
    en: "a sub-task",
    de: "Teilaufgabe",
    fr: "sous-tâche",
    es: "subtarea",
    pt: "subtarefa",
    ja: "サブタスク",
    zh: "子任务",
  },
});
