// The pane beside the list: a bar, what is read, and the footer where one acts.

import { get } from "../core/api.js";
import { confirmDeliveries } from "../core/delivery.js";
import { byId, h, own, patch, wide } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { catchUp } from "../core/keys.js";
import { leaveFor } from "../core/router.js";
import { drawSendHint } from "../core/selection.js";
import { store } from "../core/store.js";
import { button, callout, empty } from "./widgets.js";

const REREAD_MS = 5000; // For what is no step, such as a waiter that died.

export const reader = byId("reader");
const [bar, content, footer] = ["bar", "content", "footer"].map(byId);
/** For a phone, which shows no list beside the pane. */
export const urgentInBar = own(h("div.urgent-line", { role: "alert" }));

export const focusReader = () => byId("pane").focus({ preventScroll: true });
export const scrollBy = (pages) => reader.scrollBy(0, pages * reader.clientHeight);
export const scrollToEnd = () => reader.scrollTo(0, reader.scrollHeight);
export const isAtEnd = () => reader.scrollHeight - reader.scrollTop - reader.clientHeight < 8;

/** To the end, or to where the last thing begins if that is a message too long to fit. */
export function scrollToLatest() {
  scrollToEnd();
  const last = content.lastElementChild?.querySelector(".remark:last-child");
  if (last?.getBoundingClientRect().top < reader.getBoundingClientRect().top) last.scrollIntoView();
}

export function clearPane() {
  for (const part of [bar, content, footer]) keepingFocus(part, () => part.replaceChildren());
  reader.scrollTop = 0;
}

/** `home` is the address of the list. */
export function drawBar(home, where, ...buttons) {
  const isAlone = !wide.matches && where !== "";
  const back = h(
    "button.back.button.quiet",
    { type: "button", "aria-label": "Back to the list", onclick: () => leaveFor(home()) },
    icon("back"),
  );
  const project = !wide.matches && store.project && h("span.project", store.project);
  const place = h("div.heading", h(isAlone ? "h1.where" : "span.where", where), urgentInBar);
  keepingFocus(bar, () => patch(bar, back, project, place, buttons));
}

/** What the person is reading stays where it is, whatever comes or goes above it. */
export function drawContent(...sections) {
  const edge = reader.getBoundingClientRect().top;
  const anchor =
    reader.scrollTop > 0 &&
    [...content.children].find((part) => part.getBoundingClientRect().bottom > edge);
  const before = anchor && anchor.getBoundingClientRect().top;
  keepingFocus(content, () => patch(content, sections));
  const shift = anchor && anchor.isConnected ? anchor.getBoundingClientRect().top - before : 0;
  if (Math.abs(shift) >= 1) reader.scrollTop += shift;
}

export const drawFooter = (...parts) => keepingFocus(footer, () => patch(footer, parts));

/** If what had the focus goes away, the focus stays in the pane, and on nothing that acts. */
function keepingFocus(part, change) {
  const had = part.contains(document.activeElement);
  change();
  if (had && !part.contains(document.activeElement)) focusReader();
  drawSendHint();
}

/** Something that the pane shows, and reads again whenever it may have changed. */
export class Detail {
  data = null;
  trouble = null;
  isClosed = false;
  isLoading = true;
  keys = {};
  #address;
  #query = "";
  #reading = null;
  #isStale = false;
  #isRoutine = true;
  #timer = setInterval(
    () => document.hidden || store.connection !== "live" || this.reread({ isRoutine: true }),
    REREAD_MS,
  );

  /** `home` gives the address of the list that it was opened from. */
  constructor(id, address, home) {
    Object.assign(this, { id, home });
    this.#address = address;
    this.reread();
  }

  /** Readings take turns, so an older one never replaces a newer. */
  reread({ isRoutine = false } = {}) {
    this.#isStale = true;
    this.#isRoutine &&= isRoutine;
    this.#reading ??= this.#read().finally(() => (this.#reading = null));
    return this.#reading;
  }

  async #read() {
    while (this.#isStale && !this.isClosed) {
      this.#isStale = false;
      const [before, isRoutine] = [this.data, this.#isRoutine];
      this.#isRoutine = true;
      try {
        const data = await (isRoutine && before
          ? this.readCheaply(this.#address + this.#query)
          : get(this.#address + this.#query));
        await confirmDeliveries(); // One's own words must not be drawn as unsent too.
        if (JSON.stringify(data) !== JSON.stringify(before)) this.data = data;
        this.trouble = null;
      } catch (refusal) {
        // The banner at the top tells of these, and what was read stays.
        const isPassing = ["unreached", "unauthorized"].includes(refusal.code);
        if (!(isPassing && before)) this.trouble = refusal;
      }
      if (!this.isClosed && this.data !== before) this.took(before);
      this.refresh();
      this.isLoading = false;
      catchUp();
    }
  }

  /** So many messages of its conversation, uncut. `anchor` stays where it is on the screen. */
  async showLatest(count, anchor) {
    const before = anchor.getBoundingClientRect().top;
    this.#query = `?latest=${count}`;
    await this.reread();
    if (anchor.isConnected) reader.scrollTop += anchor.getBoundingClientRect().top - before;
  }

  /** For a reading that only the clock has asked for. */
  readCheaply(address) {
    return get(address);
  }

  /** `data` is new. */
  took() {}

  noteChange(concerns) {
    if (concerns(this.id)) this.reread();
    this.refresh();
  }

  refresh() {
    if (this.isClosed) return;
    if (this.data) return this.draw();
    drawBar(this.home, "");
    if (!this.trouble) return;
    const isGone = this.trouble.code === "not_found";
    const again = !isGone && button("Try again", () => this.reread());
    drawContent(
      empty(
        "alert",
        isGone ? "This is not here" : "This cannot be read",
        this.trouble.message,
        again,
      ),
      this.leftover?.(),
    );
  }

  get troubleCallout() {
    return this.trouble && callout("bad", this.trouble.message);
  }

  close() {
    this.isClosed = true;
    clearInterval(this.#timer);
  }
}
