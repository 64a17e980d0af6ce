// Gives each key to a field, a button or a command.
//
// Words that were meant for another window hold letters, digits, Space, Tab and Enter, at any
// speed. So none of those sends anything: a field that is shown takes them, or they select a
// button. Only Ctrl+Enter sends, and api.js refuses a write that any other key has led to.

import * as guard from "./guard.js";
import { recall } from "./memory.js";
import { deselect, isForForm, remindOfSendKey, selectedButton } from "./selection.js";

// These change nothing, so they may repeat, and may follow typing at once.
const HARMLESS = new Set(["ArrowDown", "ArrowUp", "PageDown", "PageUp", "Escape"]);
const MOVING = new Set(["j", "k", "n"]);
const MAY_REPEAT = new Set([...HARMLESS, "j", "k", "J", "K", " ", "b"]);
const TEXT_FIELD = "textarea, input:not([type=radio], [type=checkbox])";
const CONTROL = "button, summary, input, a:not(.row[aria-current])";

/**
 * `commands()` by key, the `form()` that is shown, whether the pane `isLoading()`, and the words
 * for its event if that is `alreadySettled()`.
 */
let page = null;
/** Keys and pastes that came while the pane was loading, since it may turn out to have a field. */
let typedAhead = [];

export const lettersAreOn = () => !recall("letters off");

/** Safari ends a composition before the Enter that ended it arrives, but still marks that as 229. */
export const isComposing = (press) => press.isComposing || press.keyCode === 229;

const isCharacter = (key) => [...key].length === 1;
const isForPage = ({ target }) =>
  !document.querySelector("dialog[open]") && !target.closest?.(TEXT_FIELD);

/** AltGr comes as Ctrl and Alt together. A dead key or an input method starts a character. */
const isTyping = (press) =>
  !press.metaKey &&
  (!press.ctrlKey || press.altKey) &&
  (isCharacter(press.key) || ["Dead", "Process", "Backspace"].includes(press.key));

export function listen(shown) {
  page = shown;
  addEventListener("keydown", pressed);
  addEventListener("paste", pasted);
  // Some browsers press a button when Space comes up, whatever became of its going down.
  addEventListener("keyup", (up) => up.key === " " && selectedButton() && up.preventDefault());
}

function pressed(press) {
  const { key, target } = press;
  if (press.defaultPrevented) return;
  if (guard.isSendKey(press)) return isComposing(press) || send(press);
  if ((key === "Enter" || key === " ") && target.closest(CONTROL)) {
    if (selectedButton()) remindOfSendKey();
    // A held key, or the space in a stray sentence, must not press whatever has the focus.
    if (!target.matches("input") && (selectedButton() || press.repeat || guard.isStray()))
      press.preventDefault();
    return;
  }
  if (!isForPage(press)) return;
  if (isTyping(press) && page.form()?.takesTyping) {
    // A key that is still held was meant for the list.
    if (press.repeat) press.preventDefault();
    else page.form().focusForTyping(); // The browser then types the key there.
    return;
  }
  if (isComposing(press) || press.ctrlKey || press.metaKey || press.altKey) return;
  if (key.startsWith("Arrow") && target.closest("#reader, input")) return;
  if (isCharacter(key) && page.isLoading()) {
    press.preventDefault();
    if (!press.repeat) typedAhead.push({ key });
  } else if (run(key, press.repeat)) press.preventDefault();
}

/** It gives whether the key is a command. */
function run(key, isRepeat = false) {
  if (key === "Escape" && deselect()) return true;
  if (isCharacter(key) && !isRepeat) deselect();
  if (isCharacter(key) && !lettersAreOn()) return false;
  const command = page.commands()[key];
  if (!command) {
    if (isCharacter(key)) guard.strayed();
    return false;
  }
  if (isRepeat && !MAY_REPEAT.has(key)) return true;
  if (HARMLESS.has(key) || !guard.isStray(MOVING.has(key))) command();
  return true;
}

/** It acts on the button that has the focus, or else on the form. */
function send(press) {
  const button = press.target.closest("button");
  if (!button && !isForForm(press.target)) return;
  press.preventDefault();
  if (press.repeat) return;
  if (button) button.click();
  else if (page.form()) page.form().submit();
  else remindOfSendKey(page.alreadySettled());
}

function pasted(paste) {
  if (!isForPage(paste)) return;
  paste.preventDefault();
  deselect();
  typedAhead.push({ text: paste.clipboardData.getData("text") });
  catchUp();
}

/** For when the pane has loaded. */
export function catchUp() {
  while (typedAhead.length && !page.isLoading()) {
    const [{ key, text = key }, ...rest] = typedAhead;
    const form = page.form();
    typedAhead = [];
    if (form?.takesTyping) form.insert(text);
    else if (key) run(key);
    typedAhead = rest;
  }
}

/** What was typed for one pane is not for the next. */
export const dropTypedAhead = () => (typedAhead = []);
