// Links that are for one person alone: a sign-in, or a page that a tool server wants opened.

import { ownerOf, TEAM } from "../../agent/toolbox.ts";
import type { Person, Place } from "../../bot/chat.ts";
import { code, fenced } from "../../util/text.ts";
import type { Bot } from "../bot.ts";

export const WRONG_CODE = "That is not the code of your sign-in, or it has expired. Get a new link if need be.";

interface SignIn {
  server: string;
  shared: boolean;
}

const accountOf = ({ shared }: SignIn, place: Place, person: Person): string =>
  shared ? TEAM : ownerOf(place, person);

export async function signInNote(bot: Bot, signIn: SignIn, place: Place, person: Person): Promise<string> {
  const link = await bot.signIns.link(signIn.server, accountOf(signIn, place, person), ownerOf(place, person));
  return (
    `Sign in to ${code(signIn.server)} with this link, which works once and is for you alone:\n${link}\n\n` +
    "The last page shows a code. Press **Enter code** in the thread, or reply there with it."
  );
}

export const confirmSignIn = (
  bot: Bot,
  signIn: SignIn,
  place: Place,
  person: Person,
  typed: string,
): Promise<boolean> =>
  bot.signIns.confirm(signIn.server, accountOf(signIn, place, person), ownerOf(place, person), typed.trim());

/** The whole address as text, so that nothing hides where it leads and nothing fetches it. */
export const urlNote = (url: string): string =>
  `A tool server asks you to open this address. Do so only if you trust it:\n${fenced(url)}`;
