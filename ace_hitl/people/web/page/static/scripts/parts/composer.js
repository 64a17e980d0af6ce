// A form in the footer. Its fields are built once, so no live change can disturb what is typed.

import { h, own, patch } from "../core/dom.js";
import * as drafts from "../core/drafts.js";
import { isSendKey } from "../core/guard.js";
import { isComposing } from "../core/keys.js";
import { remindOfSendKey, SEND_KEY } from "../core/selection.js";
import { field } from "./fields.js";
import { button, callout } from "./widgets.js";

/** A field for a composer that has only that one. */
export const soleField = (label, placeholder) => [
  { key: " message", kind: "text", label, placeholder, options: [] },
];

export class Composer {
  #options;
  #fields;
  #messages = h("div.messages", { role: "alert" });
  #actions = h("div.actions");
  #state = {};
  #error = null;
  #busy = false;
  #lastTypedIn = null;
  /** The drafts that a field was made of. They go once it is edited or sent. */
  #takenOver = {};
  /** By field, the version of the draft that it holds. */
  #saved;
  /** The keys of the fields whose text was typed in this tab. */
  #typedHere;

  /**
   * `send` gets the values and the draft for `deliver`, and gives false if it has held them back.
   * `subject` names the draft, and with `keepsNoDraft` there is none. `leave` is for Esc, `extend`
   * for Enter in the last field, and `sent` is for success. `takesOver` has, by field, the other
   * drafts that it starts with. What `writtenFor` gives is kept with the draft.
   */
  constructor(options) {
    this.#options = options;
    const { subject, specs, title } = options;
    this.#saved = drafts.valuesOf(subject);
    const ownTexts = drafts.textsOf(subject).filter(drafts.isTypedHere);
    this.#typedHere = new Set(ownTexts.map(({ key }) => key));
    drafts.watch({ gone: (...how) => this.#gone(...how), elsewhere: () => this.#keepAgain() });
    const saved = new Map(Object.entries(this.#saved));
    for (const { key } of specs) {
      const others = (options.takesOver?.get(key) ?? []).filter((other) => saved.has(other));
      if (!others.length) continue;
      for (const other of others) this.#takenOver[other] = saved.get(other);
      const texts = [...others, key].map((each) => saved.get(each));
      saved.set(key, texts.filter(Boolean).join("\n"));
      this.#takenOver[key] = texts.at(-1);
    }
    this.#fields = specs.map((spec) =>
      field(spec, saved.get(spec.key), specs.length === 1 && spec.kind === "text"),
    );
    const handlers = {
      oninput: (input) => this.#typed(input),
      onkeydown: (press) => this.#pressed(press),
      onsubmit: (submit) => submit.preventDefault(),
    };
    const fields = h(
      "div.fields",
      this.#fields.map(({ element }) => element),
    );
    this.element = own(
      h(
        "form.composer",
        { "aria-label": title ?? specs[0].label, ...handlers },
        title && h("h3", title),
        fields,
        this.#messages,
        this.#actions,
      ),
    );
  }

  get values() {
    return Object.fromEntries(this.#fields.map(({ spec, read }) => [spec.key, read()]));
  }

  /** The keys of the drafts that it shows. */
  get keys() {
    return [...Object.keys(this.values), ...Object.keys(this.#takenOver)];
  }

  /** The fields that have a draft. */
  get #kept() {
    return this.#fields.filter(({ spec }) => !spec.sensitive && !this.#options.keepsNoDraft);
  }

  get isBusy() {
    return this.#busy;
  }

  /** Whether taking it away would take something from the person. */
  get isInUse() {
    const hasText = Object.values(this.values).some((value) => typeof value === "string" && value);
    return (
      hasText ||
      (this.element.contains(document.activeElement) &&
        document.activeElement.matches("input, textarea"))
    );
  }

  focus(at = 0) {
    (this.#fields[at] ?? this.#fields[0]).focus();
  }

  get takesTyping() {
    return this.#fields.some(({ insert }) => insert);
  }

  /** Text that names no field may be the secret, so it goes to a hidden one if there is any. */
  insert(text) {
    const all = this.#fields.filter(({ insert }) => insert);
    const hidden = all.filter(({ spec }) => spec.sensitive);
    const fields = hidden.length ? hidden : all;
    (fields.find((each) => each === this.#lastTypedIn) ?? fields[0]).insert(text);
  }

  focusForTyping() {
    this.insert("");
  }

  /** Ticks or clears the option that shows this key. It gives whether there is one. */
  tick(key) {
    return this.#fields.some(({ tick }) => tick?.(key));
  }

  wipeSecrets() {
    for (const { spec, clear } of this.#fields) if (spec.sensitive) clear();
  }

  /** `obstacle` is a callout that says why nothing can be sent. `more` are further buttons. */
  update(state = this.#state) {
    this.#state = state;
    const { label = "Send", look = "primary" } = this.#options;
    const obstacle = state.obstacle?.();
    const held = Boolean(state.held || obstacle || this.#busy);
    const message = obstacle || (this.#error && callout("bad", this.#error));
    patch(this.#messages, message, this.#kept.map((each) => this.#otherVersions(each)));
    patch(
      this.#actions,
      button(label, () => this.submit(), {
        look,
        held,
        key: SEND_KEY,
        sends: "form",
        "data-barred": obstacle ? "true" : null,
      }),
      state.more?.(),
    );
    return this.element;
  }

  #otherVersions({ spec, read, insert, clear }) {
    const { subject } = this.#options;
    const isOther = ({ key, value }) =>
      key === spec.key && value !== this.#saved[key] && !read().startsWith(value);
    const offer = (version) => {
      const add = () => {
        if (version.value.startsWith(read())) clear();
        insert(read() ? `\n${version.value}` : version.value);
        if (read() !== version.value) drafts.discardVersions(subject, [version]);
        this.update();
      };
      const discard = () => drafts.discardVersions(subject, [version]);
      return callout(
        "accent",
        `From another tab: ${version.value}`,
        button("Add", add, { sends: "add version" }),
        button("Discard", discard, { sends: "discard version" }),
      );
    };
    return drafts.textsOf(subject).filter(isOther).map(offer);
  }

  /** Another tab that began with this text may have replaced it. */
  #keepAgain() {
    if (!this.element.isConnected) return;
    const { subject } = this.#options;
    for (const { spec, read, insert } of this.#kept) {
      const { key } = spec;
      if (!insert || !this.#typedHere.has(key) || !this.#saved[key]?.trim()) continue;
      const holdsIt = (version) => version.key === key && version.value.startsWith(read());
      if (read() === this.#saved[key] && !drafts.textsOf(subject).some(holdsIt))
        drafts.keep(subject, { [key]: read() }, {}, this.#options.writtenFor?.());
    }
    this.update();
  }

  /** Those texts were sent or discarded, in this tab or another. */
  #gone(subject, isGone) {
    if (subject !== this.#options.subject) return;
    for (const { spec, read, insert, clear } of this.#kept) {
      if (!insert || !read() || !isGone(spec.key, read())) continue;
      clear();
      delete this.#saved[spec.key];
      this.#error = null;
    }
    this.update();
  }

  async submit() {
    if (this.#busy || this.#state.obstacle?.()) return;
    const { subject, send } = this.#options;
    const values = this.values;
    const draft = {
      subject,
      values: Object.fromEntries(this.#kept.map(({ spec, read }) => [spec.key, read()])),
      hasSecret: this.#kept.length < this.#fields.length,
      hasArrived: false,
      arrived: () => {
        draft.hasArrived = true;
        if (!this.#busy) this.#sentLate(draft);
      },
    };
    this.#busy = true;
    this.#error = null;
    for (const { showFault } of this.#fields) showFault(null);
    this.update();
    let wasSent;
    try {
      wasSent = (await send(values, draft)) !== false;
    } catch (refusal) {
      wasSent = draft.hasArrived;
      if (!wasSent) this.#refused(refusal);
    }
    this.#busy = false;
    if (wasSent) {
      for (const { spec, read, clear } of this.#fields)
        if (String(read()) === String(values[spec.key])) clear();
      drafts.dropCopied(subject, this.#takenOver);
      drafts.dropSent(subject, draft.values);
      this.#options.sent?.();
    }
    this.update();
  }

  /** A form that has been typed in since stays open. */
  #sentLate({ subject, hasSecret }) {
    this.#error = null;
    if (hasSecret) for (const each of this.#fields) if (!this.#kept.includes(each)) each.clear();
    drafts.dropCopied(subject, this.#takenOver);
    if (!this.#kept.some(({ read, insert }) => insert && read())) this.#options.sent?.();
    this.update();
  }

  #refused({ message, code, faults = {}, isInDoubt }) {
    const faulty = this.#fields.filter(({ spec }) => Object.hasOwn(faults, spec.key));
    for (const { spec, showFault } of faulty) showFault(faults[spec.key]);
    faulty[0]?.focus();
    faulty[0]?.element.scrollIntoView({ block: "nearest" });
    const kept = isInDoubt || code === "unauthorized" ? " Your text is kept." : "";
    const again = isInDoubt ? " Sending it again is safe: it arrives only once." : "";
    this.#error = faulty.length ? null : message + kept + again;
  }

  #typed({ target }) {
    const typedIn = this.#fields.find(({ element }) => element.contains(target));
    const { spec, read, showFault, insert } = typedIn;
    const { subject, keepsNoDraft } = this.#options;
    if (insert) this.#lastTypedIn = typedIn;
    showFault(null);
    if (!spec.sensitive && !keepsNoDraft) {
      drafts.dropCopied(subject, this.#takenOver);
      this.#takenOver = {};
      const earlier = { ...this.#saved };
      this.#saved[spec.key] = read();
      this.#typedHere.add(spec.key);
      drafts.keep(subject, { [spec.key]: read() }, earlier, this.#options.writtenFor?.());
    }
    this.#options.typed?.();
  }

  #pressed(press) {
    if (isComposing(press)) return;
    if (press.key === "Escape") {
      press.preventDefault();
      this.#options.leave();
    }
    const at = this.#fields.findIndex(({ element }) => element.contains(press.target));
    if (press.key !== "Enter" || at < 0 || isSendKey(press)) return;
    if (press.target.matches("textarea")) return;
    press.preventDefault();
    if (press.repeat || press.shiftKey) return;
    // Enter never leads from a hidden field to one that is stored.
    const [{ spec }, next] = this.#fields.slice(at);
    if (next && !(spec.sensitive && next.insert && !next.spec.sensitive)) next.focus();
    else (this.#options.extend ?? remindOfSendKey)();
  }
}
