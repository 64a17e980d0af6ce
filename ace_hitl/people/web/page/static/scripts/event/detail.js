// One event in the pane: its content, its footer, its keys, and what follows an answer.

import { get, path, post, request } from "../core/api.js";
import * as drafts from "../core/drafts.js";
import * as guard from "../core/guard.js";
import { go } from "../core/router.js";
import { deselect, select } from "../core/selection.js";
import { Sight } from "../core/sight.js";
import { changed } from "../core/store.js";
import { capital, joined } from "../core/words.js";
import { copy } from "../parts/clipboard.js";
import { announce, say } from "../parts/notices.js";
import { Detail, drawBar, drawFooter, drawContent, reader } from "../parts/pane.js";
import { Answering, refuse } from "./answering.js";
import { footerOf } from "./footer.js";
import { EventContent } from "./content.js";

export class EventDetail extends Detail {
  sight = new Sight(reader);
  answering = new Answering(this);
  isActing = false;
  #content = new EventContent(this);
  #cause;
  #addressOf;
  #showsEndedThreads;
  #wasRead = false;
  #acceptedDigest = null;
  /** Whether the person has chosen that, for the event as it reads now. */
  isOutsideSandbox = false;
  /** The person may be back from changing the worktree. */
  #checkChanges = () => document.hidden || this.reread();
  #look = () => this.look();
  #resized = new ResizeObserver(() => requestAnimationFrame(this.#look));

  keys = {
    a: () => this.answering.selectApproval(),
    Enter: () => this.answering.writeAnswer(),
    r: () => this.answering.write("reject"),
    x: () => this.answering.write("cancel"),
    m: () => this.answering.write("message"),
    ...Object.fromEntries(
      [..."0123456789"].map((digit) => [digit, () => this.answering.selectChoice(digit)]),
    ),
    y: () => select("accept") || refuse("There is no change to accept."),
    o: () => select("outside") || refuse("There is no effect here that would run in a sandbox."),
    c: () => this.copy(),
    d: () =>
      select("acknowledge") || select("discard") || refuse("There is nothing to acknowledge."),
    e: () => select("archive") || refuse("Only a settled event that needs no one can be archived."),
    A: () =>
      this.data?.open
        ? this.answering.offerAlways()
        : select("rule") || refuse("A saves a rule for a command, tool or change that is approved."),
  };

  /** `cause` is how it came on the screen. `next` goes to the next that needs the person. */
  constructor(id, view, { cause, next }) {
    super(id, path`/page/events/${id}`, view.home);
    this.next = next;
    this.#cause = cause;
    this.#addressOf = view.addressOf;
    this.#showsEndedThreads = view.showsEndedThreads;
    reader.addEventListener("scroll", this.#look, { passive: true });
    this.#resized.observe(reader);
    addEventListener("focus", this.#checkChanges);
  }

  get composer() {
    return this.answering.form?.composer;
  }

  /** What to tell someone who tries to answer it, if it is not open. */
  get alreadySettled() {
    if (!this.data || this.data.open) return null;
    return `This is already ${this.data.event.status}.${this.next ? " Press n for the next." : ""}`;
  }

  close() {
    super.close();
    this.answering.form?.composer.wipeSecrets();
    this.answering.closeOffer();
    reader.removeEventListener("scroll", this.#look);
    this.#resized.disconnect();
    removeEventListener("focus", this.#checkChanges);
  }

  /** To find changes and stakes the server runs git, which an idle page must not make it do. */
  async readCheaply(address) {
    const data = await get(`${address}${address.includes("?") ? "&" : "?"}with_changes=false`);
    const { changes, explanation, always, event } = this.data;
    if (!data.open) return data;
    const isSame = data.event.digest === event.digest && !data.obstacle;
    return { ...data, changes, ...(isSame && { explanation, always }) };
  }

  /** The changes on the screen, once the person has accepted just those. */
  get accepted() {
    const { changes } = this.data;
    return changes?.digest === this.#acceptedDigest ? changes : null;
  }

  get hasChangesToAccept() {
    return Boolean(this.data.changes && !this.accepted);
  }

  /** It sends nothing: approving is a step of its own. */
  acceptChanges() {
    if (!this.answering.hasSeenAll()) return;
    this.#acceptedDigest = this.data.changes.digest;
    guard.hold(); // Other buttons come under the finger.
    this.refresh();
    say("Accepted. Nothing runs until you approve.");
  }

  /** This sends nothing either. */
  toggleOutsideSandbox() {
    if (!(this.isOutsideSandbox || this.answering.hasSeenAll())) return;
    this.isOutsideSandbox = !this.isOutsideSandbox;
    guard.hold();
    deselect();
    this.refresh();
  }

  showChanges() {
    reader.querySelector(".changes")?.scrollIntoView({ block: "nearest" });
  }

  took(before) {
    const { event, conversation, receipt, open } = this.data;
    if (event.thread && (open || !this.#showsEndedThreads))
      return go(path`/threads/${event.id}`, { replace: true });
    // The address may hold a request id, or the end of an id.
    if (event.id !== this.id)
      return go(this.#addressOf(event.id), { replace: true, cause: "surprise" });
    if (!before) return guard.hold(this.#cause);
    const latest = conversation?.remarks.at(-1);
    const seen = before.conversation?.remarks.at(-1);
    const hasReply = latest && !latest.by_person && latest.at !== seen?.at;
    const isOwn = this.answering.isSending;
    const hasOtherChanges = open && before.changes?.digest !== this.data.changes?.digest;
    if (hasOtherChanges) this.#acceptedDigest = null;
    const isOther = hasOtherChanges || before.event.digest !== event.digest;
    if (isOther) this.isOutsideSandbox = false;
    if (hasReply || isOther || (before.open !== open && !isOwn)) {
      guard.hold("surprise");
      deselect();
    }
    if (hasReply) say(`${latest.sender} wrote. It is at the end of the conversation.`);
    else if (open && isOther) say("This has just changed. Read it again.", "caution");
    if (before.open && !open) announce(`${receipt[0].words} ${receipt[0].details}`);
    if (before.open && !open && isOwn) reader.scrollTop = 0;
  }

  draw() {
    const { event } = this.data;
    this.answering.follow();
    drawBar(
      this.home,
      joined(
        event.thread ? "Thread" : capital(event.kind),
        event.id,
        !["next", "threads"].includes(event.folder) && `in ${event.folder}`,
      ),
    );
    drawContent(
      this.troubleCallout,
      this.#content.sections(this.data, this.#unsent),
    );
    this.refreshFooter();
    this.look();
  }

  /** What was typed for it, and is not in the form that is open. */
  get #unsent() {
    return drafts.textOf(this.id, this.composer?.keys);
  }

  /** A draft outlasts its event. */
  leftover() {
    return drafts.hasText(this.id) && this.#content.unsent(drafts.textOf(this.id));
  }

  refreshFooter() {
    if (this.isClosed) return;
    this.#wasRead = this.sight.isComplete;
    drawFooter(footerOf(this));
  }

  look() {
    if (this.isClosed || !this.data) return;
    this.sight.look();
    if (this.sight.isComplete === this.#wasRead) return;
    if (!this.#wasRead) guard.hold(); // The last of the terms is as new as a new event.
    this.refreshFooter();
  }

  readOn() {
    this.sight.reveal();
    guard.hold();
    this.look();
  }

  /** For Esc. It gives whether there was a form to close. */
  dismiss() {
    const { form, isAtRest } = this.answering;
    if (!form || (isAtRest && (form.isBare || this.data.form.asks_for_secret))) return false;
    this.answering.leave();
    return true;
  }

  goOn() {
    if (guard.admits()) this.next();
    else guard.hold();
  }

  copy() {
    const handed = this.data?.open && this.data.event.clipboard;
    if (handed)
      copy(
        `“${handed.label}”`,
        request("GET", path`/api/v1/events/${this.id}/clipboard`).then(({ text }) => text),
      );
    else if (drafts.hasText(this.id)) copy("your draft", this.#unsent || drafts.textOf(this.id));
    else refuse("There is nothing to copy here.");
  }

  discardDraft() {
    drafts.discard(this.id, this.composer?.keys);
    say("Discarded your draft.");
  }

  acknowledge() {
    this.#act(
      () => post(path`/api/v1/events/${this.id}/acknowledge`),
      () => "Acknowledged.",
    );
  }

  archive() {
    const isArchived = this.data.event.folder === "archive";
    const move = () =>
      request("PATCH", path`/api/v1/events/${this.id}`, {
        move_to: isArchived ? "next" : "archive",
      });
    this.#act(move, () =>
      isArchived ? "Taken out of the archive." : "Archived. It stays in the history.",
    );
  }

  takeBack() {
    const rejection = { choices: ["reject"], amend: true };
    this.#act(
      () => post(path`/api/v1/events/${this.id}/answer`, rejection),
      () => "Taken back. It is rejected now.",
    );
  }

  saveRule() {
    const rule = this.data.offer;
    this.#act(
      () => post(path`/api/v1/events/${this.id}/rule`),
      ({ file }) => `Saved ${rule} in ${file}`,
    );
  }

  async #act(call, wordsFor) {
    if (!guard.admits()) return refuse(guard.TOO_SOON);
    guard.hold("tap");
    this.isActing = true;
    try {
      say(wordsFor(await call()), "good");
    } catch (refusal) {
      say(refusal.message, "bad");
    }
    await this.reread();
    this.isActing = false;
    if (!this.isClosed) guard.hold();
    changed();
  }
}
