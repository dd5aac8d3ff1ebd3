// The words of the `console` command. The console itself is in English.
import { definePhrases } from "../../port/index.ts";

export const CONSOLE = definePhrases("console", {
  summary: {
    en: "For admins: a private link to the web console",
    de: "Für Admins: ein privater Link zur Web-Konsole",
    fr: "Pour les admins : un lien privé vers la console web",
    es: "Para administradores: un enlace privado a la consola web",
    pt: "Para administradores: um link privado para o console web",
    ja: "管理者向け: Webコンソールへの専用リンク",
    zh: "管理员专用：网页控制台的私密链接",
  },
  adminsOnly: {
    en: "The console is for admins, who are listed in `access.admins` in agent.json.",
    de: "Die Konsole ist für Admins, die in agent.json unter `access.admins` stehen.",
    fr: "La console est réservée aux admins, listés sous `access.admins` dans agent.json.",
    es: "La consola es para los administradores, que figuran en `access.admins` de agent.json.",
    pt: "O console é para administradores, listados em `access.admins` no agent.json.",
    ja: "コンソールは、agent.json の `access.admins` に登録された管理者専用です。",
    zh: "控制台仅供管理员使用，名单见 agent.json 中的 `access.admins`。",
  },
  cannotSend: {
    en: "I cannot send a private link here. While `threadling run` serves, `threadling console` prints one.",
    de: "Ich kann hier keinen privaten Link senden. Während `threadling run` läuft, gibt `threadling console` einen aus.",
    fr: "Je ne peux pas envoyer de lien privé ici. Pendant que `threadling run` tourne, `threadling console` en affiche un.",
    es: "Aquí no puedo enviar un enlace privado. Mientras `threadling run` está en marcha, `threadling console` muestra uno.",
    pt: "Não posso enviar um link privado aqui. Enquanto `threadling run` está em execução, `threadling console` mostra um.",
    ja: "ここでは専用リンクを送れません。`threadling run` の実行中に `threadling console` で表示できます。",
    zh: "我无法在这里发送私密链接。在 `threadling run` 运行期间，可用 `threadling console` 生成一个。",
  },
  link: {
    en: "This link signs one browser in to the console, within {minutes} minutes. Do not share it.",
    de: "Dieser Link meldet innerhalb von {minutes} Minuten einen Browser an der Konsole an. Gib ihn nicht weiter.",
    fr: "Ce lien connecte un navigateur à la console, dans les {minutes} minutes. Ne le partagez pas.",
    es: "Este enlace abre la consola en un navegador durante los próximos {minutes} minutos. No lo compartas.",
    pt: "Este link conecta um navegador ao console, em até {minutes} minutos. Não o compartilhe.",
    ja: "このリンクで{minutes}分以内に1つのブラウザからコンソールにサインインできます。共有しないでください。",
    zh: "此链接可在 {minutes} 分钟内让一个浏览器登录控制台。请勿分享。",
  },
  localOnly: {
    en: "PUBLIC_URL is not set, so it may open only on the bot's own machine.",
    de: "PUBLIC_URL ist nicht gesetzt, daher öffnet er sich vielleicht nur auf dem Rechner des Bots.",
    fr: "PUBLIC_URL n’est pas défini : il ne s’ouvrira peut-être que sur la machine du bot.",
    es: "PUBLIC_URL no está definido, así que puede que solo se abra en la máquina del bot.",
    pt: "PUBLIC_URL não está definido, então ele talvez só abra na máquina do bot.",
    ja: "PUBLIC_URL が未設定のため、ボットのマシンでしか開けない可能性があります。",
    zh: "未设置 PUBLIC_URL，因此可能只能在机器人所在的机器上打开。",
  },
  sent: {
    en: "I have sent you a private link.",
    de: "Ich habe dir einen privaten Link geschickt.",
    fr: "Je vous ai envoyé un lien privé.",
    es: "Te he enviado un enlace privado.",
    pt: "Enviei um link privado para você.",
    ja: "専用リンクを送りました。",
    zh: "我已向你发送私密链接。",
  },
});
