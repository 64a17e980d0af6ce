// Answering the event in the pane. Every way to answer passes the same checks, in `#admits`.

import { get, path, post, Refusal } from "../core/api.js";
import * as drafts from "../core/drafts.js";
import * as guard from "../core/guard.js";
import { select } from "../core/selection.js";
import { oneLine } from "../core/words.js";
import { Composer } from "../parts/composer.js";
import { say } from "../parts/notices.js";
import { focusReader, scrollToEnd } from "../parts/pane.js";
import { hasLastMessage } from "../parts/conversation.js";
import { askHowFar } from "./always.js";
import { CHOICES, NOTE, REASON, send, TEXT } from "./calls.js";

const FORMS = {
  answer: { label: "Send" },
  reject: { title: "Reject", label: "Reject", look: "danger", placeholder: "Why? Optional" },
  cancel: {
    title: "Cancel this question",
    label: "Cancel it",
    look: "danger",
    placeholder: "Why? Optional",
  },
  message: {
    title: "Ask back, without answering",
    label: "Send",
    placeholder: "What do you need to know?",
  },
};

const CHANGED = "Nothing was sent: this is no longer as it was asked. Look at what changed.";

/** For a notice, which may show while another event does. */
const named = ({ title }) => `“${oneLine(title)}”`;

export const toneOf = ({ outcome }) => (outcome === "approved" ? "good" : "caution");

export function refuse(text) {
  if (guard.means() === "key") guard.expectTyping();
  say(text, "caution");
  return false;
}

export class Answering {
  /** The form in the footer, with its `purpose`, the `event` that it was built for, and `isBare`. */
  form = null;
  isSending = false;
  #wasAwaited = false;
  /** Whether the person has just answered in their own words, and so is told how those counted. */
  hasWritten = false;
  #detail;
  #isFormHidden = false;
  #wantsNote = false;
  /** The dialog that offers rules, and the digest that it was opened for. */
  #offer = null;

  constructor(detail) {
    this.#detail = detail;
  }

  get #data() {
    return this.#detail.data;
  }

  /**
   * Where no button could be the answer, the footer starts with the form. A secret's field is always
   * there, so that no letter of the secret can be a command that leads to another field.
   */
  get restsOnForm() {
    const { event, form, obstacle } = this.#data;
    if (obstacle) return false;
    if (form.asks_for_secret) return true;
    const hasButtons = !event.multiple && (form.choices.length || form.takes_plain_approval);
    return !hasButtons && !this.#isFormHidden;
  }

  /** Whether the form is the one that the footer starts with. */
  get isAtRest() {
    return this.#data.open && this.form?.purpose === "answer" && this.restsOnForm;
  }

  /** A form that is in use stays, even if it can no longer be sent, to catch the typing. */
  follow() {
    const { event, open } = this.#data;
    const { composer, purpose, event: shown } = this.form ?? {};
    if (!open || this.#offer?.digest !== event.digest) this.closeOffer();
    if (composer?.isBusy) return;
    const isOutdated = composer && shown.digest !== event.digest && purpose !== "message";
    if (composer && (!open || isOutdated || this.obstacleTo(purpose))) {
      const isInUse = composer.isInUse;
      if (!open) composer.wipeSecrets();
      if (!isInUse) this.#drop();
    }
    if (open && !this.form && this.restsOnForm) this.#build("answer");
  }

  /** Why the server would refuse that form, if it would. */
  obstacleTo(purpose) {
    const { event, obstacle } = this.#data;
    return { answer: obstacle, reject: event.cannot_answer }[purpose] ?? null;
  }

  get #approval() {
    const { choices, approval } = this.#data.form;
    return choices.find(({ id }) => id === approval);
  }

  /** For the key. */
  selectApproval() {
    if (!this.#isOpen("answer") || select("approve")) return;
    const { form } = this.#data;
    if (form.approval) this.#selectOrTick(this.#approval);
    else if (form.takes_plain_approval) this.write("answer");
    else if (form.choices.length)
      refuse("No single choice means approval here. Press a choice's number.");
    else refuse("This needs an answer, not an approval. Press enter to write one.");
  }

  selectChoice(digit) {
    if (!this.#isOpen() || this.form?.composer.tick(digit)) return;
    const { choices, is_confirmation: isConfirmation } = this.#data.form;
    const choice = choices.find(({ key }) => key === digit);
    if (this.#data.obstacle) select(`choice ${choice?.id}`) || refuse(this.#data.obstacle);
    else if (!choice) refuse(`There is no choice ${digit}. Press enter to answer.`);
    else if (isConfirmation && choice === this.#approval) this.selectApproval();
    // If some choice has no key, this 1 may be the start of 12.
    else if (choices.some(({ key }) => !key)) this.#tick(choice, 0);
    else this.#selectOrTick(choice);
  }

  #selectOrTick(choice) {
    if (!select(`choice ${choice.id}`)) this.#tick(choice);
  }

  /** Whether its button leads to the form. Without a choice, it is the plain approval's. */
  needsForm(choice = this.#approval) {
    const { event, obstacle } = this.#data;
    if (obstacle) return false;
    const draft = drafts.valuesOf(event.id);
    const hasInputs = event.inputs.some(({ id }) => choice.goes_ahead || Object.hasOwn(draft, id));
    return Boolean(hasInputs || event.multiple || (draft[NOTE] ?? draft[TEXT])?.trim());
  }

  /** For the button. */
  approve() {
    if (!this.#isOpen("answer")) return;
    if (this.#approval) this.pick(this.#approval);
    else if (this.needsForm()) this.write("answer");
    else this.#sendAtOnce({ [TEXT]: "approve" });
  }

  /** It sends nothing: the dialog has a button of its own. */
  offerAlways() {
    if (!this.#isOpen("answer")) return;
    const { event, always } = this.#data;
    if (!always) return refuse("No rule is on offer for this.");
    if (!this.hasSeenAll()) return;
    const values = { [NOTE]: drafts.valuesOf(event.id)[NOTE] ?? "" };
    const send = (reach) => this.#sendAlways(event, always, reach, values);
    this.#offer = { digest: event.digest, element: askHowFar(this.#data, values[NOTE], send) };
  }

  closeOffer() {
    this.#offer?.element.close();
    this.#offer = null;
  }

  async #sendAlways(event, always, reach, values) {
    const { id, digest } = event;
    const detail = this.#detail;
    this.isSending = true;
    detail.refreshFooter();
    const body = { rules: always.offers, reach, expect: digest, note: values[NOTE] };
    const [words, tone] = await post(path`/api/v1/events/${id}/always-allow`, body).then(
      ({ failure }) => {
        drafts.dropSent(id, values);
        if (failure) return [`${named(event)} is approved, but no rule was saved. ${failure}`, "bad"];
        const howFar = new Map(always.reaches).get(reach);
        return [`Approved ${named(event)}, and allowed its like ${howFar}.`, "good"];
      },
      ({ message }) => [detail.isClosed ? `${named(event)}: ${message}` : message, "bad"],
    );
    await detail.reread();
    this.isSending = false;
    if (!detail.isClosed) guard.hold();
    detail.refresh();
    say(words, tone);
  }

  pick(choice) {
    if (!this.#isOpen()) return;
    if (this.needsForm(choice)) this.#tick(choice);
    else this.#sendAtOnce({ [CHOICES]: [choice.id] });
  }

  /** Opens the form with that choice, and the focus on the field at `field`. */
  #tick(choice, field = this.#data.event.multiple ? 0 : 1) {
    const { event } = this.#data;
    const others = event.multiple ? (drafts.valuesOf(event.id)[CHOICES] ?? []) : [];
    drafts.keep(event.id, { [CHOICES]: [...new Set([...others, choice.id])] });
    this.#drop();
    this.write("answer", field);
  }

  /** Opens the form with all its fields. */
  writeAnswer() {
    if (!this.#isOpen("answer")) return;
    const wasBare = this.form?.isBare;
    this.#wantsNote = true;
    if (wasBare) this.#drop();
    this.write("answer", wasBare ? 1 : 0);
  }

  write(purpose, field = 0) {
    if (!this.#isOpen(purpose)) return;
    if (purpose === "answer") this.#isFormHidden = false;
    if (this.form?.purpose !== purpose) {
      this.#build(purpose);
      guard.hold();
    }
    this.#detail.refresh();
    this.form.composer.focus(field);
  }

  /** For Esc. With the form that the footer starts with hidden, letters are commands. */
  leave() {
    if (this.isAtRest) this.#isFormHidden = true;
    this.close();
  }

  /** Its text stays as a draft. */
  close() {
    this.#drop();
    guard.hold();
    focusReader();
    this.#detail.refresh();
  }

  /** After a change: the same form, for the event as it is now. */
  renew() {
    this.#build(this.form.purpose);
    guard.hold("tap");
    this.#detail.refresh();
  }

  #drop() {
    this.form?.composer.wipeSecrets();
    this.form = null;
  }

  #build(purpose) {
    const { event, form } = this.#data;
    const { placeholder = "Your answer", ...wording } = FORMS[purpose];
    // With no note's field to type into, a digit can tick one of several choices.
    const isBare =
      purpose === "answer" &&
      event.multiple &&
      !(event.inputs.length || this.#wantsNote || drafts.hasText(event.id));
    const fields = form.fields[purpose].filter(({ key }) => !isBare || key === CHOICES);
    // Any digit may be a part of the secret.
    const hasKeys = event.multiple && !form.asks_for_secret && form.choices.every(({ key }) => key);
    const specs = fields.map((spec, _, all) => ({
      ...spec,
      options: spec.key === CHOICES ? form.choices : spec.options,
      hasKeys: hasKeys && spec.key === CHOICES,
      placeholder: all.length === 1 && spec.kind === "text" && placeholder,
    }));
    this.#drop();
    const composer = new Composer({
      ...wording,
      specs,
      subject: event.id,
      // Whoever writes a note or an answer, and then rejects or cancels, has said why.
      takesOver: new Map([[REASON, [TEXT, NOTE]]]),
      // The secret may be typed into any other form by mistake.
      keepsNoDraft: form.asks_for_secret && purpose !== "answer",
      send: (values, draft) =>
        this.#admits(purpose, values) && this.#send(event, purpose, values, draft),
      sent: () => this.#sent(composer, purpose),
      typed: () => this.#detail.refreshFooter(),
      leave: () => this.leave(),
      extend: isBare ? () => this.writeAnswer() : null,
    });
    this.form = { purpose, event, composer, isBare };
  }

  /** With a `purpose`, also whether that is possible. */
  #isOpen(purpose) {
    if (!this.#data || this.isSending) {
      guard.expectTyping();
      return false;
    }
    if (this.#detail.trouble) return refuse("This cannot be read now, so it cannot be answered.");
    if (!this.#data.open) return refuse(this.#detail.alreadySettled);
    return !this.obstacleTo(purpose) || refuse(this.obstacleTo(purpose));
  }

  /** Whether these values are sure to run nothing. */
  declines(values) {
    const picked = this.#data.form.choices.filter(({ id }) => values[CHOICES]?.includes(id));
    return picked.length > 0 && picked.every((choice) => choice.declines);
  }

  #isInTime() {
    if (guard.admits()) return true;
    guard.hold(); // Tapping on and on never gets through.
    return refuse(guard.TOO_SOON);
  }

  hasSeenAll() {
    if (!this.#isInTime()) return false;
    if (this.#detail.sight.isComplete) return true;
    this.#detail.readOn();
    return refuse("You had not seen all that this approves. Read on, then try again.");
  }

  #admits(purpose, values) {
    if (purpose !== "answer" || this.declines(values)) return this.#isInTime();
    if (values[CHOICES]?.length === 0)
      throw new Refusal({
        faults: { [CHOICES]: "first. A note picks nothing, so nothing was sent" },
      });
    if (!this.#detail.hasChangesToAccept) return this.hasSeenAll();
    this.#detail.showChanges();
    this.#detail.reread(); // They may have been undone.
    return refuse(CHANGED);
  }

  async #sendAtOnce(values) {
    if (!this.#admits("answer", values)) return;
    const { event } = this.#data;
    const draft = { subject: event.id, values, arrived: () => (draft.hasArrived = true) };
    try {
      if (await this.#send(event, "answer", values, draft)) drafts.dropSent(event.id, values);
    } catch (refusal) {
      say(refusal.message, "bad");
    }
  }

  /** It gives whether the answer was taken. */
  async #send(event, purpose, values, draft) {
    const detail = this.#detail;
    this.isSending = true;
    this.#wasAwaited = this.#data.event.waiting;
    detail.refreshFooter();
    const refusal = await send(event, purpose, values, detail, draft).then(
      () => null,
      (error) => error,
    );
    // The person may have moved on, and would take silence for success.
    const outcome = refusal?.isInDoubt ? "It may not have reached" : "Not sent to";
    if (refusal && detail.isClosed) say(`${outcome} ${named(event)}: ${refusal.message}`, "bad");
    await detail.reread();
    this.isSending = false;
    if (!detail.isClosed) guard.hold();
    detail.refresh();
    if (!refusal || draft.hasArrived) return true;
    const first = refusal.code === "already_answered" && this.#data.event.answered_by;
    // The server's words are for a command line. A closed detail has shown them already.
    if (first && !detail.isClosed) refusal.message = `Not sent: ${first} answered first.`;
    if (detail.isClosed || refusal.code !== "changed" || !detail.hasChangesToAccept) throw refusal;
    detail.showChanges();
    return refuse(CHANGED);
  }

  /** Also if the person has moved on: they may think that they gave an approval. */
  async #tellVerdict() {
    const { id, isClosed } = this.#detail;
    this.hasWritten = true;
    const data = isClosed ? await get(path`/page/events/${id}`).catch(() => null) : this.#data;
    if (!data?.verdict) return;
    say(isClosed ? `${named(data.event)}: ${data.verdict}` : data.verdict, toneOf(data.event));
  }

  #sent(composer, purpose) {
    if (purpose === "answer") this.#tellVerdict();
    if (this.#detail.isClosed) return;
    if (this.form?.composer === composer) this.close();
    if (purpose !== "message") return;
    const { event, conversation, on_message: words } = this.#data;
    scrollToEnd();
    // The message ends the wait that it is handed to.
    if (this.#wasAwaited || event.waiting || hasLastMessage(conversation)) say(words.heard, "good");
    else say(words.unheard, event.worktree_gone ? "caution" : "good");
  }
}
