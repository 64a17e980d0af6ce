// A pane that ends in a conversation, with a field to write in it: a session's, or a thread's.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import * as drafts from "../core/drafts.js";
import * as guard from "../core/guard.js";
import { icon } from "../core/icons.js";
import { Composer, soleField } from "../parts/composer.js";
import { announce, say } from "../parts/notices.js";
import {
  Detail,
  drawFooter,
  drawContent,
  focusReader,
  isAtEnd,
  scrollToEnd,
  scrollToLatest,
} from "../parts/pane.js";
import { button, callout } from "../parts/widgets.js";

const WITHDRAWN = "withdrawn ";
const LONGEST_QUOTE = 200;

const isSame = (one, other) => one?.at === other?.at && one?.text === other?.text;

export class Chat extends Detail {
  #cause;
  #subject;
  #hasNews = false;
  #isFirstDrawing = true;
  #placeholder;
  #isFieldHidden = false;

  /** `send` gets the text, and the draft for `deliver`. `subject` names the draft. */
  constructor(id, address, home, { cause, subject, placeholder, send, typed, writtenFor }) {
    super(id, address, home);
    this.#cause = cause;
    this.#subject = subject;
    this.#placeholder = placeholder;
    this.composer = new Composer({
      subject,
      typed,
      writtenFor,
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
    const latest = this.data.conversation.remarks.at(-1);
    if (!before) guard.hold(this.#cause);
    this.#hasNews = Boolean(before) && !isSame(latest, before.conversation.remarks.at(-1));
    if (this.#hasNews && latest && !latest.by_person)
      announce(`New message: ${latest.text.slice(0, 200)}`);
  }

  /** It opens at the latest, and follows new messages only for someone who is at the end. */
  drawChat(sections, { arrival, tone = "dim", obstacle, heading }) {
    const follows = this.#hasNews && isAtEnd();
    this.#hasNews = false;
    drawContent(heading, this.troubleCallout, sections, this.#withdrawn());
    const note =
      arrival && h(`p.arrival.${tone}`, icon(tone === "good" ? "done" : "clock"), arrival);
    const write = button(this.#placeholder, () => this.#write(), { key: "Enter" });
    if (obstacle && (this.#isFieldHidden || !this.composer.isInUse)) drawFooter(obstacle());
    else if (this.#isFieldHidden) drawFooter(note, h("div.actions", write));
    else drawFooter(!obstacle && note, this.composer.update({ obstacle }));
    if (this.#isFirstDrawing) scrollToLatest();
    else if (follows) scrollToEnd();
    this.#isFirstDrawing = false;
  }

  withdrawAt(address, remark) {
    this.act(async () => {
      await request("DELETE", address).catch((refusal) => {
        if (refusal.isInDoubt) this.#keep(remark);
        throw refusal;
      });
      this.#keep(remark);
      say("Withdrawn. Its text is kept.", "good");
    });
  }

  get text() {
    return Object.values(this.composer.values)[0];
  }

  /** It goes only into an empty field. Joined to other text, it would be sent again unawares. */
  #keep({ id, text, uncut }) {
    if (!this.text && this.composer.element.isConnected) this.composer.insert(uncut || text);
    else drafts.keep(this.#subject, { [WITHDRAWN + id]: uncut || text });
    this.#hasNews = true;
  }

  #withdrawn() {
    const offer = (version) => {
      const { key, value } = version;
      const discard = () => drafts.discardVersions(this.#subject, [version]);
      const add = () => {
        this.#write();
        this.composer.insert(this.text ? `\n${value}` : value);
        discard();
      };
      return callout(
        "accent",
        `Withdrawn: ${value.slice(0, LONGEST_QUOTE)}${value.length > LONGEST_QUOTE ? "…" : ""}`,
        button("Add to the field", add, { sends: `add ${key}` }),
        button("Discard", discard, { sends: `discard ${key}` }),
      );
    };
    return drafts
      .textsOf(this.#subject)
      .filter(({ key }) => key.startsWith(WITHDRAWN))
      .map(offer);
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
