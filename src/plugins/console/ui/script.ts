// The pages' only script. It restores the scroll position after a form or a tab has loaded a new page, and keeps the second
// half of a double click from acting on that page. Everything else works without it.
import { createHash } from "node:crypto";

export const SCRIPT = `{
const KEY = "threadling-place";
const controls = () => [...document.querySelectorAll("main form:not([method=dialog]), main .tabs")];
// A row's Pause and Resume forms get the same name, so that either can be found in place of the other.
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

// The browser's click count carries over to the next page, where another button may lie under the pointer.
const guarded = document.getElementById("notice") ? "a, button" : "form[method=post] button";
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest(guarded)) event.preventDefault();
});
// A page from the back/forward cache has forms that were already sent, and sending one again would do nothing.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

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
  // Focus the form and not its button, which a second Enter would press.
  control?.setAttribute("tabindex", "-1");
  if (document.getElementById("notice")) control?.setAttribute("aria-describedby", "notice");
  control?.focus({ preventScroll: true });
}
}`;

/** For the content security policy, which allows no other script. */
export const SCRIPT_HASH = `sha256-${createHash("sha256").update(SCRIPT).digest("base64")}`;
