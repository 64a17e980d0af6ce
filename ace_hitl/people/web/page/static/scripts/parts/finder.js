// The search field above a list.

import { h, wide } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { isComposing } from "../core/keys.js";
import { go } from "../core/router.js";
import { focusReader } from "./pane.js";
import { keyCap } from "./widgets.js";

/** `firstMatch` gives the address of the row that Enter and the down arrow lead to. */
export function searchField(label, search, firstMatch) {
  const input = h("input.input", {
    type: "search",
    "aria-label": label,
    placeholder: label,
    autocomplete: "off",
    autocapitalize: "off",
    enterkeyhint: "search",
  });
  input.oninput = () => search(input.value);
  input.onkeydown = (press) => {
    if (isComposing(press) || !["Enter", "Escape", "ArrowDown"].includes(press.key)) return;
    press.preventDefault();
    if (press.key !== "Escape") return goTo(firstMatch());
    if (input.value) search((input.value = ""));
    focusReader();
  };
  return {
    input,
    element: h("div.search", { role: "search" }, icon("search"), input, keyCap("/")),
  };
}

/** Beside a pane the match is selected, since keys act on the pane. With no match, typing goes on. */
function goTo(address) {
  if (!address) return;
  if (wide.matches) go(address, { replace: true });
  const rows = [...document.querySelectorAll(".row")];
  rows.find((row) => row.getAttribute("href") === address)?.focus();
}
