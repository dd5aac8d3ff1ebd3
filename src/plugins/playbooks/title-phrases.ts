// Each tool's title, and its line once a call has succeeded.
import { definePhrases } from "../../port/index.ts";

export const TITLES = definePhrases("playbooksTools", {
  playbookRead: {
    en: "Open a playbook",
    de: "Playbook öffnen",
    fr: "Ouvrir une procédure",
    es: "Abrir un procedimiento",
    pt: "Abrir um procedimento",
    ja: "プレイブックを開く",
    zh: "打开操作手册",
  },
  playbookReadDone: {
    en: "Opened the playbook {subject}",
    de: "Playbook {subject} geöffnet",
    fr: "Procédure {subject} ouverte",
    es: "Abrí el procedimiento {subject}",
    pt: "Abri o procedimento {subject}",
    ja: "プレイブック {subject} を開きました",
    zh: "已打开操作手册 {subject}",
  },
  playbookSave: {
    en: "Save a playbook",
    de: "Playbook speichern",
    fr: "Enregistrer une procédure",
    es: "Guardar un procedimiento",
    pt: "Salvar um procedimento",
    ja: "プレイブックを保存",
    zh: "保存操作手册",
  },
  playbookSaveDone: {
    en: "Saved the playbook {subject}",
    de: "Playbook {subject} gespeichert",
    fr: "Procédure {subject} enregistrée",
    es: "Guardé el procedimiento {subject}",
    pt: "Salvei o procedimento {subject}",
    ja: "プレイブック {subject} を保存しました",
    zh: "已保存操作手册 {subject}",
  },
});
