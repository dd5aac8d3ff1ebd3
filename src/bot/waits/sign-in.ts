// A tool server wants a person's account, or the team's. They follow a private link, and enter the code that it shows.

import { abandonCalls } from "../../agent/abandon.ts";
import type { Form } from "../../agent/form.ts";
import type { Person } from "../../agent/scope.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { joined, type Language, sentences, type Text } from "../../lib/language.ts";
import { code, shownName } from "../../lib/text.ts";
import type { SignInAnswer, SignInWait } from "../../store/shapes/wait.ts";
import { isAdmin } from "../access.ts";
import { type Authority, type Card, isStarter, unlessOwner, type WaitKind } from "./kind.ts";
import { WAIT } from "./phrases.ts";

const CODE = /^[\d\s-]{6,12}$/;
const codeForm = (language: Language): Form => ({
  title: language.say(WAIT.finishSignIn()),
  fields: [{ name: "code", label: language.say(WAIT.codeLabel()), type: "text", required: true }],
});

export function signInCard(server: string, shared: boolean, authority: Authority): Card<SignInWait> {
  const { task, access, place } = authority;
  const signer = task.starter && (!shared || isAdmin(access, task.starter, place)) ? task.starter : undefined;
  if (!signer && !(shared && access.admins.length)) {
    const remedy = WAIT.nameAdmin();
    throw new ThreadlingError("no-sign-in", WAIT.noSigner({ server: code(server) }), remedy);
  }
  const who = shared
    ? WAIT.adminSignIn({ server: code(server) })
    : WAIT.ownSignIn({ server: code(server), name: shownName(signer?.name) });
  return {
    wait: { kind: "sign-in", server, shared },
    text: sentences(who, WAIT.afterCode()),
    names: shared ? undefined : signer,
    choices: [
      { choice: "link", label: WAIT.getLink() },
      { choice: "form", label: WAIT.enterCode(), style: "primary", opensForm: true },
      { choice: "cancel", label: WAIT.cancel() },
    ],
    private: signer && { to: signer, text: () => linkFor(server, signer, authority) },
  };
}

async function linkFor(server: string, person: Person, { signIns, place }: Authority): Promise<Text> {
  const link = await signIns.link(server, place, person);
  const lines = [WAIT.signInLink({ server: code(server) }), `${link}\n`, WAIT.signInCode({ button: WAIT.enterCode() })];
  return joined(lines, "\n");
}

async function confirm(
  { server }: SignInWait,
  typed: string,
  by: Person,
  { signIns, place }: Authority,
): Promise<SignInAnswer | undefined> {
  return (await signIns.confirm(server, place, by, typed.trim())) ? { type: "signed-in", by } : undefined;
}

function objection({ shared }: SignInWait, choice: string, person: Person, authority: Authority): Text | undefined {
  if (choice === "cancel") return unlessOwner(authority, person);
  if (!shared) return isStarter(authority, person) ? undefined : WAIT.starterSignsIn();
  return isAdmin(authority.access, person, authority.place) ? undefined : WAIT.adminSignsIn();
}

export const signIn: WaitKind<SignInWait, SignInAnswer> = {
  waitsFor: WAIT.signInAwaited(),
  objection,
  press: async ({ server }, choice, by, authority) =>
    choice === "link" ? { note: await linkFor(server, by, authority) } : { answer: { type: "cancel", by } },
  form: {
    of: (_wait, language) => codeForm(language),
    async submit(wait, { entries }, by, authority) {
      const answer = await confirm(wait, String(entries.code ?? ""), by, authority);
      return answer ? { answer } : { errors: { code: authority.language.say(WAIT.wrongCode()) } };
    },
  },
  async onMessage(wait, word, by, authority) {
    if (CODE.test(word) && !objection(wait, "form", by, authority)) {
      const answer = await confirm(wait, word, by, authority);
      return { consumed: true, answer, note: answer ? undefined : WAIT.wrongCode() };
    }
    return objection(wait, "cancel", by, authority) ? undefined : { answer: { type: "cancel", by } };
  },
  resolve(_wait, { type }, session) {
    if (type === "signed-in") return { footer: WAIT.signedIn() };
    abandonCalls(session, "the sign-in was cancelled.");
    return { footer: WAIT.cancelled() };
  },
};
