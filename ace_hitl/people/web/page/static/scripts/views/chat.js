// A pane that ends in a conversation, with a field to write in it: a session's, or a thread's.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import * as guard from "../core/guard.js";
import { icon } from "../core/icons.js";
import { Composer, soleField } from "../parts/composer.js";
import { announce, say } from "../parts/notices.js";
import {
  Detail,
  drawDock,
  drawSheet,
  focusReader,
  isAtEnd,
  scrollToEnd,
  scrollToLatest,
} from "../parts/pane.js";
import { button } from "../parts/widgets.js";

const isSame = (one, other) => one?.at === other?.at && one?.text === other?.text;

export class Chat extends Detail {
  #cause;
  #hasNews = false;
  #isFirstDrawing = true;
  #placeholder;
  #isFieldHidden = false;

  /** `send` gets the text, and the draft for `deliver`. `subject` names the draft. */
  constructor(id, address, home, { cause, subject, placeholder, send }) {
    super(id, address, home);
    this.#cause = cause;
    this.#placeholder = placeholder;
    this.composer = new Composer({
      subject,
      specs: soleField(placeholder, placeholder),
      send: (values, draft) => send(Object.values(values)[0], draft),
      sent: () => this.reread().then(() => this.isClosed || scrollToEnd()),
      leave: () => this.dismiss(),
    });
    this.composer.element.classList.add("compact");
    this.keys = { Enter: () => this.#write(), m: () => this.#write() };
  }

  #write() {
    this.#isFieldHidden = false;
    this.refresh();
    this.composer.focus();
  }

  /** For Esc: with the field hidden, letters are commands. It gives whether there was a field. */
  dismiss() {
    if (!this.composer.element.isConnected) return false;
    this.#isFieldHidden = true;
    focusReader();
    this.refresh();
    return true;
  }

  took(before) {
    const latest = this.data.talk.remarks.at(-1);
    if (!before) guard.hold(this.#cause);
    this.#hasNews = Boolean(before) && !isSame(latest, before.talk.remarks.at(-1));
    if (this.#hasNews && latest && !latest.by_person)
      announce(`New message: ${latest.text.slice(0, 200)}`);
  }

  /** It opens at the latest, and follows new messages only for someone who is at the end. */
  drawChat(sections, { arrival, tone = "dim", obstacle }) {
    const follows = this.#hasNews && isAtEnd();
    this.#hasNews = false;
    drawSheet(this.troubleCallout, sections);
    const note =
      arrival && h(`p.arrival.${tone}`, icon(tone === "good" ? "done" : "clock"), arrival);
    const write = button(this.#placeholder, () => this.#write(), { key: "Enter" });
    if (obstacle && (this.#isFieldHidden || !this.composer.isInUse)) drawDock(obstacle());
    else if (this.#isFieldHidden) drawDock(note, h("div.actions", write));
    else drawDock(!obstacle && note, this.composer.update({ obstacle }));
    if (this.#isFirstDrawing) scrollToLatest();
    else if (follows) scrollToEnd();
    this.#isFirstDrawing = false;
  }

  /** Its text comes back into an empty field, to be put right. */
  withdrawAt(address, remark) {
    this.act(async () => {
      await request("DELETE", address);
      say("Withdrawn.", "good");
      const isEmpty = !Object.values(this.composer.values)[0];
      if (isEmpty && !remark.is_cut && this.composer.element.isConnected)
        this.composer.insert(remark.text);
    });
  }

  /** For a step that takes no confirmation. */
  async act(call) {
    if (!guard.admits()) return say(guard.TOO_SOON, "caution");
    guard.hold("tap");
    await this.run(call);
  }

  async run(call) {
    await call().catch((refusal) => say(refusal.message, "bad"));
    await this.reread();
  }
}
