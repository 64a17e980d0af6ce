// The button that Ctrl+Enter would press, and the line that says so.
//
// A button that sends is selected by having the focus. So Tab, a letter and a screen reader all
// select in the same way, and what is ringed cannot differ from what is sent.

import { byId, h, patch } from "./dom.js";

const isApple = /Mac|iPhone|iPad/.test(navigator.platform);
export const SEND_KEY = isApple ? "⌘+Enter" : "Ctrl+Enter";
export const SEND_CAP = isApple ? "⌘ ↵" : "ctrl ↵";

let remind = () => {};

/** `listener` gets words for someone who has tried to send with another key. */
export const onReminder = (listener) => (remind = listener);

export const selectedButton = () => document.activeElement?.closest("[data-sends]");

const senders = () => [...byId("pane").querySelectorAll("[data-sends]")];
/** Not for a moment, as in a hold, but for a reason that its form gives. */
const isBarred = (button) => Boolean(button?.dataset.barred);
const sendsForm = ({ dataset }) => dataset.sends === "form";

/** By the name that it was given as `sends`. It gives whether there is such a button. */
export function select(name) {
  const button = senders().find(({ dataset }) => dataset.sends === name);
  button?.focus();
  return Boolean(button);
}

/** It gives whether a button was selected. */
export function deselect() {
  if (!byId("pane").contains(selectedButton())) return false;
  byId("pane").focus({ preventScroll: true });
  return true;
}

/** The button that the send key would press now. With a form, that is its own. */
const target = () =>
  selectedButton() ?? (isForForm(document.activeElement) ? senders().find(sendsForm) : null);

/** Whether the send key goes to the form while `focused` has the focus. */
export const isForForm = (focused) =>
  !focused?.closest("button, dialog, [role=search], a:not(.row)");

function labelOf(button) {
  const words = button.querySelector(".wording") ?? button;
  return [...words.childNodes].find((node) => node.nodeType === Node.TEXT_NODE)?.data;
}

/** `whyNot` is for when nothing is selected since nothing can be answered. */
export function remindOfSendKey(whyNot) {
  const button = target();
  if (isBarred(button)) remind("Nothing can be sent now. The form says why.");
  else if (button) remind(`Nothing was sent. Press ${SEND_KEY} for “${labelOf(button)}”.`);
  else remind(whyNot ?? `Nothing is selected. Press a button's key, then ${SEND_KEY}.`);
}

export function drawSendHint() {
  const button = target();
  const hasField = Boolean(byId("pane").querySelector("form .input"));
  const canHide = byId("footer").querySelector("form:not(:has([type=password]))");
  const maySend = !(button ? [button] : senders()).every(isBarred);
  const words = button
    ? [h("strong", SEND_KEY), " for ", h("strong", `“${labelOf(button)}”`), "."]
    : ["A key only selects. ", h("strong", SEND_KEY), " sends."];
  byId("send-hint").classList.toggle("selected", Boolean(selectedButton()));
  patch(
    byId("send-hint"),
    maySend && words,
    hasField && ` Typing goes into the field${canHide ? ", until Esc hides it" : ""}.`,
  );
}

addEventListener("focusin", drawSendHint);
addEventListener("focusout", ({ relatedTarget }) => relatedTarget || queueMicrotask(drawSendHint));
// Whoever comes back to the window has forgotten what was selected.
addEventListener("blur", deselect);
