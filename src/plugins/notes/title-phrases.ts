// Each tool's title, and its line once a call has succeeded.
import { definePhrases } from "../../port/index.ts";

export const TITLES = definePhrases("notesTools", {
  remember: {
    en: "Keep a note",
    de: "Notiz merken",
    fr: "Retenir une note",
    es: "Guardar una nota",
    pt: "Guardar uma nota",
    ja: "メモを残す",
    zh: "记下备注",
  },
  rememberDone: {
    en: "Noted {subject}",
    de: "Gemerkt: {subject}",
    fr: "Noté : {subject}",
    es: "Anoté {subject}",
    pt: "Anotei {subject}",
    ja: "{subject} をメモしました",
    zh: "已记下 {subject}",
  },
});
