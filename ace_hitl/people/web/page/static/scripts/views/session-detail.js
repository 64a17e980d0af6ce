// One session in the pane, or the tasks for the next one.

import { path, post } from "../core/api.js";
import { deliver } from "../core/delivery.js";
import { h } from "../core/dom.js";
import * as drafts from "../core/drafts.js";
import * as guard from "../core/guard.js";
import { go } from "../core/router.js";
import { select } from "../core/selection.js";
import { store } from "../core/store.js";
import { joined, short } from "../core/words.js";
import { confirm } from "../parts/dialog.js";
import { say } from "../parts/notices.js";
import { drawBar, isAtEnd, scrollToEnd } from "../parts/pane.js";
import { conversationView } from "../parts/conversation.js";
import { button, callout, fact, head, plain, section } from "../parts/widgets.js";
import { Chat } from "./chat.js";
import {
  addressOfSession,
  draftOfSession,
  hasEnded,
  heading,
  home,
  markSeen,
  noteEnding,
  progress,
  questions,
  sessionLink,
  START_DRAFT,
  undeliveredTo,
} from "./session-content.js";

const WITHDRAWN = "Its open questions are withdrawn.";

export class SessionDetail extends Chat {
  #steps = store.steps;
  #doing = null;
  #wasKnown = drafts.hasText(draftOfSession(this.id));

  constructor(id, cause) {
    const send = (text, draft) => deliver(path`/api/v1/sessions/${id}/messages`, { text }, draft);
    super(id, path`/page/sessions/${id}`, home, {
      cause,
      send,
      subject: draftOfSession(id),
      placeholder: `Tell ${short(id)}`,
    });
    Object.assign(this.keys, {
      p: () => select("pause") || (this.data?.closed && say(this.data.closed, "caution")),
      s: () => this.#stop(),
      r: () => this.#restart(),
      x: () => this.#clear(),
      o: () => this.#openQuestion(),
    });
  }

  /** A message is no step of its session, so any step may be more of the agent's output. */
  noteChange(concerns) {
    const mayHaveSpoken = this.#steps !== store.steps && this.data?.session.managed;
    this.#steps = store.steps;
    super.noteChange((id) => concerns(id) || (mayHaveSpoken && !this.data.closed));
  }

  took(before) {
    super.took(before);
    this.#wasKnown = true;
    if (this.data.session.status === "cleared") noteEnding(this.id, "cleared");
    const [was, now] = [before, this.data].map((data) => data?.session);
    // Other buttons have come under the finger.
    if (before && (before.closed !== this.data.closed || was.paused !== now.paused))
      guard.hold("tap");
    // A question or an ending comes below its output.
    if (before && isAtEnd()) queueMicrotask(scrollToEnd);
  }

  withdraw(remark) {
    this.withdrawAt(path`/api/v1/sessions/${this.id}/messages/${remark.id}`, remark);
  }

  /** What was last read of a session that is no more would be untrue. Its draft stays in sight. */
  refresh() {
    const code = this.trouble?.code;
    const isOver = code === "removed" || (code === "not_found" && this.#wasKnown);
    if (this.isClosed || !isOver) return super.refresh();
    this.data = null;
    if (this.isLoading) guard.hold();
    noteEnding(this.id, "ended");
    const clear = button("Clear", () => this.#clear(), { look: "quiet", key: "x" });
    drawBar(home, "Session", undeliveredTo(this.id).length > 0 && clear);
    const obstacle = () => callout("caution", "This session has ended, and takes no messages.");
    this.drawChat([], { obstacle, heading: head(this.id, fact("dim", "ended")) });
  }

  draw() {
    const { session, conversation, arrival } = this.data;
    const { managed, status } = session;
    drawBar(home, managed ? joined(status, short(session.id)) : "Session", this.#buttons());
    const nameOf = ({ sender, by_person: byPerson }) =>
      byPerson ? sender : (managed?.agent ?? short(session.id));
    if (!document.hidden) markSeen(session);
    const lost = undeliveredTo(this.id);
    const sections = [
      heading(session),
      managed?.replaces && sessionLink("In place of", managed.replaces),
      session.message &&
        section("doing", managed ? "Latest step" : "Last said", plain(session.message)),
      progress(session),
      conversationView(conversation, this, nameOf),
      managed?.detail && callout(session.in_trouble ? "bad" : "", managed.detail),
      lost.length > 0 &&
        callout("bad", `Its earlier worktree was removed. Never delivered: "${lost.join('", "')}"`),
      managed?.replaced_by && sessionLink("Restarted as", managed.replaced_by),
      questions(session.waiting_on),
    ];
    const tones = { now: "good", after_tool: "dim", after_turn: "dim", when_nudged: "dim" };
    const tone = (!session.gone && tones[session.hears]) || "caution";
    this.drawChat(sections, { arrival, tone, obstacle: this.#obstacle() });
  }

  #buttons() {
    const { session, closed } = this.data;
    if (session.status === "cleared") return [];
    const quiet = (label, key, act, more) =>
      button(label, act, { look: "quiet", key, held: Boolean(this.#doing), ...more });
    const pause = quiet(session.paused ? "Resume" : "Pause", "p", () => this.#pauseOrResume(), {
      held: !guard.isReady(),
      "data-key": "pause",
      sends: "pause",
    });
    const isOurs = session.managed && !closed;
    return [
      !closed && pause,
      isOurs && quiet("Stop", "s", () => this.#stop()),
      isOurs && !session.cannot_restart && quiet("Restart", "r", () => this.#restart()),
      quiet("Clear", "x", () => this.#clear()),
    ];
  }

  #obstacle() {
    const { session, closed } = this.data;
    if (this.#doing) return () => callout("", this.#doing);
    if (session.status === "cleared")
      return () => callout("caution", "This session has been cleared, and takes no messages.");
    if (!closed) return null;
    const restart = () =>
      button("Restart", () => this.act(() => this.#restartNow()), {
        look: "primary",
        key: "r",
        sends: "restart",
        held: !guard.isReady(),
      });
    if (session.cannot_restart) return () => callout("", `${closed} ${session.cannot_restart}`);
    return () => callout("", closed, !session.managed.replaced_by && restart());
  }

  #pauseOrResume() {
    if (!this.data) return;
    const { session, closed } = this.data;
    if (closed) say(closed, "caution");
    else this.act(() => this.#post(session.paused ? "resume" : "pause"));
  }

  #post(verb) {
    return post(path`/api/v1/sessions/${this.id}/${verb}`);
  }

  /** For a step that may take seconds. No other begins meanwhile. */
  async #during(doing, step) {
    if (this.#doing) return;
    this.#doing = doing;
    this.refresh();
    await step().finally(() => (this.#doing = null));
  }

  #confirm(verb, text, step) {
    if (this.#doing) return;
    confirm(`${verb} ${short(this.id)}?`, text, `${verb} it`, () => this.run(step));
  }

  #isManaged() {
    const managed = this.data?.session.managed;
    if (this.data && !managed)
      say("This agent was not started by ace-hitl, so end it where it runs.", "caution");
    return Boolean(managed);
  }

  #stop() {
    if (!this.#isManaged()) return;
    const stop = () => this.#during("Stopping…", () => this.#post("stop"));
    if (this.data.closed) say(this.data.closed, "caution");
    else this.#confirm("Stop", `Its turn is cancelled, and its agent ends. ${WITHDRAWN}`, stop);
  }

  #restart() {
    if (!this.#isManaged()) return;
    const { session } = this.data;
    const first = hasEnded(session) ? "" : " This one is stopped first.";
    const text = `A new session starts with the same prompt, agent and worktree.${first}`;
    if (session.managed.replaced_by) say("This session has been restarted already.", "caution");
    else if (session.cannot_restart) say(session.cannot_restart, "caution");
    else this.#confirm("Restart", text, () => this.#restartNow());
  }

  #restartNow() {
    return this.#during("Restarting…", async () => {
      const { id, managed } = await this.#post("restart");
      // A failed start has put its prompt back into the form.
      if (drafts.textOf(START_DRAFT) === managed.prompt) drafts.discard(START_DRAFT);
      drafts.move(draftOfSession(this.id), draftOfSession(id));
      if (!this.isClosed) go(addressOfSession(id), { cause: "surprise" });
    });
  }

  #clear() {
    const clear = () => this.#during("Clearing…", () => this.#post("clear"));
    if (!this.data && undeliveredTo(this.id).length)
      this.#confirm("Clear", "It leaves the list, with the messages that it never got.", clear);
    if (!this.data) return;
    this.#confirm("Clear", this.data.on_clear, clear);
  }

  #openQuestion() {
    const [id] = this.data?.session.waiting_on ?? [];
    if (id) go(path`/e/${id}`, { detour: true });
    else say("It has no open question.", "caution");
  }
}

export class NextSessionDetail extends Chat {
  constructor(id, cause) {
    const send = (text, draft) => deliver("/api/v1/tasks", { text }, draft);
    super(id, "/page/next-session", home, {
      cause,
      send,
      subject: draftOfSession(id),
      placeholder: "A task for the next session",
    });
    // So that the field is there before the tasks are.
    this.data = { conversation: { remarks: [] } };
    this.isLoading = false;
    this.keys.t = this.keys.Enter;
  }

  withdraw(remark) {
    this.withdrawAt(path`/api/v1/tasks/${remark.id}`, remark);
  }

  draw() {
    drawBar(home, "Session");
    const about = h("p.dim", "A session is one running agent, listed from its first ask or ping.");
    const arrival = "A task goes to the next session that starts, or that recovers from a restart.";
    const tasks = conversationView(this.data.conversation, this);
    this.drawChat([head("Next session", about), tasks], { arrival });
  }
}
