// One field of a form: its element, its value, and what is wrong with it.

import { h, visible } from "../core/dom.js";
import { lettersAreOn } from "../core/keys.js";
import { capital } from "../core/words.js";
import { keyCap, tag } from "./widgets.js";

// A masked field holds one line, so this stands in it for a line's end.
const LINE_END = "\u2424";
let made = 0;

export function wording({ id, label, remark, recommended }) {
  return h(
    "span.wording",
    label && label !== id ? label : capital(id),
    remark && h("span.dim", remark),
    recommended && tag("★ recommended", "accent"),
  );
}

/** `spec` is a Field of ace_hitl.people.shared.forms. With `isAlone` its label is not drawn. */
export function field(spec, initial, isAlone) {
  const id = `field-${++made}`;
  const fault = h("p.bad", { id: `${id}-fault` });
  const warning = h("p.caution", { id: `${id}-warning` }, spec.warning);
  const described = { "aria-describedby": `${warning.id} ${fault.id}` };
  const caption = [capital(spec.label), spec.hint && [" ", h("span.hint", spec.hint)]];
  const width = ["line", "boolean"].includes(spec.kind) ? "short" : "";
  const control = spec.options.length
    ? options(spec, id, initial)
    : spec.sensitive
      ? masked(spec, id)
      : text(spec, id, initial);
  const element = spec.options.length
    ? h(`fieldset.field.${width}`, described, h("legend", caption), control.element, warning, fault)
    : h(
        `div.field.${width}`,
        h(isAlone && !spec.sensitive ? "label.unseen" : "label", { for: id }, caption),
        control.element,
        warning,
        fault,
      );
  if (!spec.options.length)
    control.element.setAttribute("aria-describedby", described["aria-describedby"]);
  return {
    spec,
    element,
    read: control.read,
    clear: control.clear,
    /** Only a field for text has `insert`, and only one with options has `tick`. */
    insert: control.insert,
    tick: control.tick,
    focus: () =>
      (element.querySelector(":checked") ?? element.querySelector("input, textarea")).focus(),
    showFault(cause) {
      fault.textContent = cause ? visible(`${spec.label} ${cause}.`) : "";
      control.element.setAttribute("aria-invalid", Boolean(cause));
    },
  };
}

/** Puts the caret after what is there, so that nothing is typed over. */
function append(input, typed) {
  input.focus();
  input.setRangeText(typed, input.value.length, input.value.length, "end");
  if (typed) input.dispatchEvent(new Event("input", { bubbles: true }));
}

function text(spec, id, initial) {
  const shared = { id, autocomplete: "off", placeholder: spec.placeholder };
  const element =
    spec.kind === "line"
      ? h("input.input", shared)
      : h("textarea.input", { ...shared, rows: spec.kind === "multiline" ? 2 : 1 });
  const fit = () => {
    if (spec.kind === "line") return;
    element.style.height = "";
    if (element.value) element.style.height = `${element.scrollHeight + 2}px`;
  };
  element.value = typeof initial === "string" ? initial : "";
  element.addEventListener("input", fit);
  requestAnimationFrame(fit);
  const clear = () => {
    element.value = "";
    fit();
  };
  const insert = (typed) =>
    append(element, spec.kind === "line" ? typed.replace(/\r?\n/g, " ") : typed);
  return { element, read: () => element.value, clear, insert };
}

function masked(spec, id) {
  // As a one-time code, it is not offered to the browser's store of passwords.
  const element = h("input.input", { id, type: "password", autocomplete: "one-time-code" });
  const insert = (typed) =>
    element.setRangeText(
      typed.replace(/\r?\n/g, LINE_END),
      element.selectionStart,
      element.selectionEnd,
      "end",
    );
  element.onpaste = (paste) => {
    const pasted = paste.clipboardData.getData("text");
    if (!pasted.includes("\n")) return;
    paste.preventDefault();
    insert(pasted.trimEnd());
  };
  element.onkeydown = (press) => {
    if (press.key === "Enter" && press.shiftKey && spec.kind !== "line") insert("\n");
  };
  return {
    element,
    read: () => element.value.replaceAll(LINE_END, "\n"),
    clear: () => (element.value = ""),
    insert: (typed) =>
      append(element, typed.includes("\n") ? typed.trimEnd().replace(/\r?\n/g, LINE_END) : typed),
  };
}

function options(spec, name, initial) {
  const boxes = spec.options.map((option) => {
    const box = h("input", { type: spec.kind === "one" ? "radio" : "checkbox", name });
    box.checked = Array.isArray(initial) && initial.includes(option.id);
    return box;
  });
  // One of several names is always picked, and each is spelled as in the settings.
  if (spec.isNames && !boxes.some((box) => box.checked)) boxes[0].checked = true;
  const words = (option) => (spec.isNames ? h("span.wording", option.id) : wording(option));
  const clear = (except) => boxes.forEach((box) => box === except || (box.checked = false));
  const labels = spec.options.map((option, at) =>
    h("label.option", boxes[at], words(option), spec.hasKeys && keyCap(option.key)),
  );
  const tick = (key) => {
    const box = spec.hasKeys && boxes[spec.options.findIndex((option) => option.key === key)];
    if (!box) return false;
    box.checked = spec.kind === "one" || !box.checked;
    box.focus();
    box.dispatchEvent(new Event("input", { bubbles: true }));
    return true;
  };
  // While the focus is on an option, its digits are not text for another field.
  const pressed = (press) => {
    const isPlain = !(press.ctrlKey || press.metaKey || press.altKey) && lettersAreOn();
    if (!(isPlain && spec.hasKeys && spec.options.some(({ key }) => key === press.key))) return;
    press.preventDefault();
    if (!press.repeat) tick(press.key);
  };
  // Yes and no exclude each other, but unlike radio buttons both can be unset again.
  const element =
    spec.kind === "boolean"
      ? h("div.options.inline", { oninput: ({ target }) => clear(target) }, labels)
      : h("div.options", { onkeydown: pressed }, labels);
  return {
    element,
    clear,
    tick,
    read: () => spec.options.filter((_, at) => boxes[at].checked).map(({ id }) => id),
  };
}
