import { html } from "hono/html";
import { HOUR } from "../../../lib/limits.ts";
import { LINK_MINUTES, SESSION_MS } from "../sign-in.ts";
import type { Page } from "../ui/layout.ts";
import { action, linkButton } from "../ui/parts.ts";

export const signInForm = (root: string, token: string): Page => ({
  title: "Sign in to the console",
  lead: `This link works once. It signs this browser in for ${SESSION_MS / HOUR} hours.`,
  body: action(`${root}/sign-in`, "Sign in", { token }, { style: "primary" }),
});

/** `lacking` is the token that was missing, used up or expired. */
export const signedOut = (lacking: "link" | "session"): Page => ({
  title: lacking === "link" ? "This link no longer works" : "You are signed out",
  status: 401,
  lead: `A sign-in link works once, for ${LINK_MINUTES} minutes.`,
  body: html`<p>For a new one, run <code>threadling console</code> where the bot runs. An admin can also say <code>console</code> to the bot in chat.</p>`,
});

/** For a used or expired link in a browser that has a session. */
export const signedInAlready = (root: string): Page => ({
  title: "You are signed in already",
  lead: "This link has been used or has expired, but this browser does not need it.",
  body: html`<p>${linkButton(root, "Open the console")}</p>`,
});
