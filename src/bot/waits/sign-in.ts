// A tool server wants a person's account, or the team's. They follow a private link, and enter the code that it shows.

import { abandonCalls } from "../../agent/calls.ts";
import type { Form } from "../../agent/form.ts";
import type { Person } from "../../agent/scope.ts";
import { ThreadlingError } from "../../lib/errors.ts";
import { code, shownName } from "../../lib/text.ts";
import type { SignInAnswer, SignInWait } from "../../store/shapes/wait.ts";
import { isAdmin } from "../access.ts";
import { type Authority, type Card, isStarter, unlessOwner, type WaitKind } from "./kind.ts";

const CODE = /^[\d\s-]{6,12}$/;
const WRONG_CODE = "That is not the code of your sign-in, or it has expired. Get a new link if need be.";
const CODE_FORM: Form = {
  title: "Finish signing in",
  fields: [{ name: "code", label: "Code from the sign-in page", type: "text", required: true }],
};

export function signInCard(server: string, shared: boolean, authority: Authority): Card<SignInWait> {
  const { task, access, place } = authority;
  const signer = task.starter && (!shared || isAdmin(access, task.starter, place)) ? task.starter : undefined;
  if (!signer && !(shared && access.admins.length)) {
    const remedy = "Name an admin under `access.admins` in agent.json, who can then sign in for the team.";
    throw new ThreadlingError("no-sign-in", `${code(server)} needs a sign-in that nobody here can give.`, remedy);
  }
  const who = shared ? "an admin to sign in for the team" : `${shownName(signer?.name)} to sign in`;
  return {
    wait: { kind: "sign-in", server, shared },
    text: `${code(server)} needs ${who}. The task goes on once the code from the sign-in page is entered.`,
    names: shared ? undefined : signer,
    choices: [
      { choice: "link", label: "Get link" },
      { choice: "form", label: "Enter code", style: "primary", opensForm: true },
      { choice: "cancel", label: "Cancel" },
    ],
    private: signer && { to: signer, text: () => linkFor(server, signer, authority) },
  };
}

async function linkFor(server: string, person: Person, { signIns, place }: Authority): Promise<string> {
  const link = await signIns.link(server, place, person);
  return (
    `Sign in to ${code(server)} with this link, which works once and is for you alone:\n${link}\n\n` +
    "The last page shows a code. Press **Enter code** in the thread, or reply there with it."
  );
}

async function confirm(
  { server }: SignInWait,
  typed: string,
  by: Person,
  { signIns, place }: Authority,
): Promise<SignInAnswer | undefined> {
  return (await signIns.confirm(server, place, by, typed.trim())) ? { type: "signed-in", by } : undefined;
}

function objection({ shared }: SignInWait, choice: string, person: Person, authority: Authority): string | undefined {
  if (choice === "cancel") return unlessOwner(authority, person);
  if (!shared) return isStarter(authority, person) ? undefined : "This sign-in is for the person who started the task.";
  return isAdmin(authority.access, person, authority.place) ? undefined : "Only an admin can sign in for the team.";
}

export const signIn: WaitKind<SignInWait, SignInAnswer> = {
  waitsFor: "a sign-in",
  objection,
  press: async ({ server }, choice, by, authority) =>
    choice === "link" ? { note: await linkFor(server, by, authority) } : { answer: { type: "cancel", by } },
  form: {
    of: () => CODE_FORM,
    async submit(wait, { entries }, by, authority) {
      const answer = await confirm(wait, String(entries.code ?? ""), by, authority);
      return answer ? { answer } : { errors: { code: WRONG_CODE } };
    },
  },
  async onMessage(wait, word, by, authority) {
    if (CODE.test(word) && !objection(wait, "form", by, authority)) {
      const answer = await confirm(wait, word, by, authority);
      return { consumed: true, answer, note: answer ? undefined : WRONG_CODE };
    }
    return objection(wait, "cancel", by, authority) ? undefined : { answer: { type: "cancel", by } };
  },
  resolve(_wait, { type }, session) {
    if (type === "signed-in") return { footer: "Signed in" };
    abandonCalls(session, "the sign-in was cancelled.");
    return { footer: "Cancelled" };
  },
};
