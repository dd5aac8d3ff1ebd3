// The words that every platform uses.
import { definePhrases } from "../../lib/language.ts";

export const PLATFORM = definePhrases("platform", {
  failed: {
    en: "That did not work. Try again, or ask an admin to look at the bot's log.",
    de: "Das hat nicht geklappt. Versuch es noch einmal, oder bitte einen Admin, ins Protokoll des Bots zu schauen.",
    fr: "Cela n’a pas fonctionné. Réessayez, ou demandez à un admin de consulter le journal du bot.",
    es: "No ha funcionado. Inténtalo de nuevo o pide a un administrador que mire el registro del bot.",
    pt: "Não deu certo. Tente de novo ou peça a um administrador para ver o log do bot.",
    ja: "うまくいきませんでした。もう一度試すか、管理者にボットのログの確認を依頼してください。",
    zh: "操作未成功。请重试，或请管理员查看机器人的日志。",
  },
  fileTooBig: {
    en: "The file is larger than {megabytes} MB.",
    de: "Die Datei ist größer als {megabytes} MB.",
    fr: "Le fichier dépasse {megabytes} Mo.",
    es: "El archivo supera los {megabytes} MB.",
    pt: "O arquivo tem mais de {megabytes} MB.",
    ja: "ファイルが {megabytes} MB を超えています。",
    zh: "文件超过 {megabytes} MB。",
  },
  sendSmaller: {
    en: "Send a smaller one.",
    de: "Schick eine kleinere.",
    fr: "Envoyez-en un plus petit.",
    es: "Envía uno más pequeño.",
    pt: "Envie um menor.",
    ja: "もっと小さいファイルを送ってください。",
    zh: "请发送较小的文件。",
  },
  slowDownload: {
    en: "The download took more than {minutes} minutes.",
    de: "Das Herunterladen hat länger als {minutes} Minuten gedauert.",
    fr: "Le téléchargement a pris plus de {minutes} minutes.",
    es: "La descarga tardó más de {minutes} minutos.",
    pt: "O download levou mais de {minutes} minutos.",
    ja: "ダウンロードに{minutes}分以上かかりました。",
    zh: "下载超过了 {minutes} 分钟。",
  },
  sendAgain: {
    en: "Send it again.",
    de: "Schick sie noch einmal.",
    fr: "Renvoyez-le.",
    es: "Envíalo de nuevo.",
    pt: "Envie de novo.",
    ja: "もう一度送ってください。",
    zh: "请重新发送。",
  },
  shortly: {
    en: "Try again shortly.",
    de: "Versuch es gleich noch einmal.",
    fr: "Réessayez sous peu.",
    es: "Inténtalo de nuevo en breve.",
    pt: "Tente de novo em instantes.",
    ja: "少し待ってからお試しください。",
    zh: "请稍后重试。",
  },
});
