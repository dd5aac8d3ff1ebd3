// The pages' only script. A browser starts each new page at its top, so this carries the reader's place over a form or a
// tab. Everything else works without it.
import { createHash } from "node:crypto";

export const SCRIPT = `{
const KEY = "threadling-place";
const controls = () => [...document.querySelectorAll("main form:not([method=dialog]), main .tabs")];
// Pause and Resume of one row have the same name, so the one is found in place of the other.
const nameOf = (control) =>
  [control.getAttribute("action"), control.ariaLabel, ...["kind", "id"].map((name) => control.elements?.[name]?.value)].join();
const named = (name) => controls().filter((control) => nameOf(control) === name);

function remember(control) {
  if (!controls().includes(control)) return;
  const name = nameOf(control);
  const { top } = control.getBoundingClientRect();
  sessionStorage[KEY] = JSON.stringify({ path: location.pathname, scrollY, name, nth: named(name).indexOf(control), top });
}
addEventListener("submit", ({ target }) => remember(target));
addEventListener("click", ({ target }) => remember(target.closest(".tabs a")?.parentElement));

const address = new URL(location);
if (address.searchParams.has("notice")) {
  address.searchParams.delete("notice");
  history.replaceState(null, "", address);
}

const place = JSON.parse(sessionStorage[KEY] ?? "{}");
sessionStorage.removeItem(KEY);
if (place.path === location.pathname) {
  const control = named(place.name)[place.nth];
  const y = control && place.scrollY ? scrollY + control.getBoundingClientRect().top - place.top : place.scrollY;
  // The page may have become too short to scroll that far.
  if (y) document.body.style.minHeight = y + innerHeight + "px";
  scrollTo(0, y);
  // Not its button, which a second Enter would press.
  control?.setAttribute("tabindex", "-1");
  if (document.getElementById("notice")) control?.setAttribute("aria-describedby", "notice");
  control?.focus({ preventScroll: true });
}
}`;

/** For the content security policy, which allows no other script. */
export const SCRIPT_HASH = `sha256-${createHash("sha256").update(SCRIPT).digest("base64")}`;
