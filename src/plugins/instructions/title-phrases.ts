// Each tool's title, and its line once a call has succeeded.
import { definePhrases } from "../../port/index.ts";

export const TITLES = definePhrases("instructionsTools", {
  instructionsSet: {
    en: "Set this channel’s instructions",
    de: "Anweisungen dieses Kanals festlegen",
    fr: "Définir les consignes de ce canal",
    es: "Definir las instrucciones de este canal",
    pt: "Definir as instruções deste canal",
    ja: "このチャンネルの指示を設定",
    zh: "设置此频道的指示",
  },
  instructionsSetDone: {
    en: "Set this channel’s instructions",
    de: "Anweisungen dieses Kanals festgelegt",
    fr: "Consignes de ce canal définies",
    es: "Definí las instrucciones de este canal",
    pt: "Defini as instruções deste canal",
    ja: "このチャンネルの指示を設定しました",
    zh: "已设置此频道的指示",
  },
});
