// The address says which view and which row are shown, so links and the back button work.

import { decoded } from "./words.js";

let show = () => {};

/** `listener` gets what brought the change: "key", "tap" or "surprise", or nothing for the latest. */
export function onRoute(listener) {
  show = listener;
  addEventListener("popstate", () => show("surprise"));
}

/**
 * A step within a list replaces the entry, so that Back does not retrace every row. A `detour`
 * leads from one pane to another, as from a session to its question.
 */
export function go(address, { replace = false, cause, detour = false } = {}) {
  const here = location.pathname + location.search;
  if (replace || address === here) history.replaceState(history.state, "", address);
  else history.pushState({ from: here, detour }, "", address);
  show(cause);
}

/** Goes back if that is where the person came from, or if this is a detour. */
export function leaveFor(address) {
  if (history.state?.from === address || history.state?.detour) history.back();
  else go(address, { replace: true });
}

/** The id in `${base}/ID`, null at `base` itself, and undefined at any other path. */
export function idUnder(base, path) {
  if (path === base) return null;
  return path.startsWith(`${base}/`) ? decoded(path.slice(base.length + 1)) : undefined;
}

export const isPlainClick = (click) =>
  !(click.button || click.metaKey || click.ctrlKey || click.shiftKey || click.altKey);

addEventListener("click", (click) => {
  const link = click.target.closest("a[data-inside]");
  if (!link || click.defaultPrevented || !isPlainClick(click)) return;
  click.preventDefault();
  go(link.getAttribute("href"), { detour: Boolean(link.closest("#content")) });
});
