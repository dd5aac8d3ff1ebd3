import { definePhrases } from "../../port/index.ts";

export const DOCUMENTS = definePhrases("documents", {
  noVision: {
    en: "It is a picture, and `vision` is off for this model.",
    de: "Es ist ein Bild, und `vision` ist für dieses Modell ausgeschaltet.",
    fr: "C’est une image, et `vision` est désactivé pour ce modèle.",
    es: "Es una imagen, y `vision` está desactivado para este modelo.",
    pt: "É uma imagem, e `vision` está desativado para este modelo.",
    ja: "これは画像ですが、このモデルでは `vision` がオフになっています。",
    zh: "这是一张图片，而此模型的 `vision` 已关闭。",
  },
});
