// Work between agents, latest first. A person can read it, write in it and cancel it.

import { get, path, post, Refusal } from "../core/api.js";
import { deliver } from "../core/delivery.js";
import { h } from "../core/dom.js";
import * as drafts from "../core/drafts.js";
import * as guard from "../core/guard.js";
import { icon } from "../core/icons.js";
import { idUnder } from "../core/router.js";
import { changed, store } from "../core/store.js";
import { time } from "../core/time.js";
import { capital, joined, number, oneLine, spaced } from "../core/words.js";
import { urgencyTag } from "../event/content.js";
import { confirm } from "../parts/dialog.js";
import { rowOf } from "../parts/list.js";
import { drawBar } from "../parts/pane.js";
import { conversationView } from "../parts/conversation.js";
import { button, callout, empty, fact, head, linkLine, tag } from "../parts/widgets.js";
import { Chat } from "./chat.js";

const STATUSES = {
  pending: ["ring", "dim"],
  claimed: ["running", "accent"],
  in_progress: ["running", "accent"],
  blocked: ["question", "caution"],
  done: ["check", "good"],
  failed: ["alert", "bad"],
  cancelled: ["cross", "dim"],
};
const ENDED = ["done", "failed", "cancelled"];
// The stream does not list threads, so they are read again when it tells of a step.
const BETWEEN_READINGS_MS = 1000;
const FOR_THE_MENU_MS = 3000;
const WITHOUT_STEP_MS = 60_000; // A sandboxed writer's step may not reach the stream.
const QUESTION_CHANGED =
  "Not sent: what this thread asks has changed since you began to write. Your text is " +
  "kept. If it still holds, send it again.";

let found = null;
let blocked = [];
let trouble = null;
let isShown = false;
let isReading = false;
let isOnlyCounted = false;
let latest = { steps: -1, at: -Infinity };
let timer = 0;

const between = (thread) => `${thread.created_by} → ${thread.assigned_to ?? "anyone"}`;
const isOpen = (thread) => !ENDED.includes(thread.status);
/** Its status stays until the worker has taken the answer. */
const isBlocked = ({ status, question_id: asked, messages }) =>
  status === "blocked" && Boolean(asked || messages.at(-1)?.kind !== "answer");
/** Those who may answer its question, if this person is none of them. */
function othersAsked(thread) {
  const question = store.events.get(thread.question_id);
  return question?.for_others ? question.approvers.join(" or ") : null;
}
const needsThisPerson = (thread) => isBlocked(thread) && !othersAsked(thread);

function planReading() {
  clearTimeout(timer);
  if (isReading || !(isShown || store.loaded) || (document.hidden && (found || !isShown))) return;
  const isBehind = trouble || latest.steps !== store.steps;
  if (!isShown && store.connection !== "live") return;
  const rest = isShown ? BETWEEN_READINGS_MS : FOR_THE_MENU_MS;
  const due = latest.at + (isBehind ? rest : WITHOUT_STEP_MS);
  timer = setTimeout(read, isShown && isOnlyCounted && !trouble ? 0 : due - performance.now());
}

async function read() {
  const { steps } = store;
  isReading = true;
  try {
    const wantsAll = isShown; // Out of sight, the menu only counts.
    const threads = await get(wantsAll ? "/api/v1/threads" : "/api/v1/threads?status=blocked");
    if (wantsAll) found = threads.reverse();
    blocked = threads.filter(isBlocked);
    isOnlyCounted = !wantsAll;
    trouble = null;
  } catch (refusal) {
    trouble = refusal.message;
  }
  isReading = false;
  latest = { steps, at: performance.now() };
  changed();
}

class ThreadDetail extends Chat {
  /** The question that was shown when the text in the field was begun. */
  #writtenFor;

  constructor(id, cause) {
    const send = async (body, draft) => {
      // What was written before a question came is no answer to it.
      if (this.data?.thread.question_id && !guard.admits())
        throw new Refusal({ code: "unmeant", message: guard.TOO_SOON });
      const question = this.#writtenFor ?? "none";
      try {
        return await deliver(path`/api/v1/threads/${id}/reply`, { body, question }, draft);
      } catch (refusal) {
        if (refusal.code !== "question_changed") throw refusal;
        await this.reread();
        this.#writtenFor = this.data?.thread.question_id;
        guard.hold("surprise");
        // On a phone, this message may cover the conversation.
        const latest = this.data?.conversation.remarks.findLast((remark) => !remark.by_person);
        const quote = latest ? ` The latest message: “${oneLine(latest.text).slice(0, 200)}”` : "";
        throw new Refusal({ code: refusal.code, message: QUESTION_CHANGED + quote });
      }
    };
    const subject = `thread ${id}`;
    super(id, path`/page/threads/${id}`, threads.home, {
      cause,
      send,
      subject,
      placeholder: "Write in this thread",
      typed: () => this.#followQuestion(),
      writtenFor: () => this.#writtenFor,
    });
    this.#writtenFor = drafts.writtenFor(subject, this.text);
    this.keys.x = () => this.#cancel();
  }

  draw() {
    const { thread, conversation, open } = this.data;
    const { status, lease } = thread;
    const [sign, tone] = STATUSES[status];
    drawBar(
      threads.home,
      joined("Thread", thread.id),
      open && button("Cancel", () => this.#cancel(), { look: "quiet", key: "x" }),
    );
    const heading = head(
      thread.subject,
      fact(tone, icon(sign), spaced(status)),
      urgencyTag(thread.priority),
      fact("", between(thread)),
      open &&
        lease &&
        (lease.expired
          ? fact("caution", "its lease has run out")
          : fact("", "lease ends in ", time("left", lease.expires_at))),
      time("ago", thread.created_at),
    );
    const others = othersAsked(thread);
    const asks = `It has a question for ${others ?? "you"}`;
    const question =
      status === "blocked" &&
      thread.question_id &&
      linkLine(path`/e/${thread.question_id}`, "question", asks);
    const why = open
      ? others && `Only ${others} may answer it. To ask back, open the question.`
      : `This thread is ${status}, and takes no more.`;
    const obstacle = why && (() => callout("", why));
    const arrival =
      thread.question_id && "What you send answers its question. To ask back, open the question.";
    this.drawChat([heading, conversationView(conversation, this), question], { arrival, obstacle });
  }

  took(before) {
    super.took(before);
    const asked = this.data.thread.question_id;
    if (before && asked && asked !== before.thread.question_id) guard.hold("surprise");
    this.#followQuestion();
  }

  #followQuestion() {
    if (!this.text) this.#writtenFor = this.data.thread.question_id;
  }

  #cancel() {
    const cancel = () => this.run(() => post(path`/api/v1/threads/${this.id}/cancel`));
    confirm(
      "Cancel this thread?",
      "It ends for every agent in it, and cannot be opened again.",
      "Cancel it",
      cancel,
    );
  }
}

export const threads = {
  title: "Threads",
  sign: "exchange",
  home: () => "/threads",
  addressOf: (id) => path`/threads/${id}`,
  rowIn: (address) => idUnder("/threads", address),
  open: (id, { cause }) => new ThreadDetail(id, cause),
  rows: () => found ?? [],
  isPressing: needsThisPerson,
  badge: () => ({
    count: blocked.filter(needsThisPerson).length,
    tone: "caution",
    meaning: "blocked",
  }),
  tally: () => found?.some(isOpen) && `${number(found.filter(isOpen).length)} open`,

  row(thread) {
    const [sign, tone] = STATUSES[thread.status];
    const [status, others] = [spaced(thread.status), othersAsked(thread)];
    return rowOf({
      sign: [sign, tone, capital(status)],
      title: oneLine(thread.subject),
      at: thread.updated_at,
      about: between(thread),
      tags: [
        thread.question_id && (others ? tag(`for ${others}`) : tag("asks you", "accent")),
        isOpen(thread) && urgencyTag(thread.priority),
        tag(status, ["caution", "bad"].includes(tone) ? tone : ""),
      ],
      isOver: !isOpen(thread),
    });
  },

  noteChange: planReading,

  enter() {
    isShown = true;
    planReading();
  },

  leave() {
    isShown = false;
    planReading();
  },

  end(rows) {
    if (!found) return trouble && callout("bad", trouble);
    const example = h("code", 'ace-hitl thread send --subject "Fix the login"');
    return (
      !rows.length &&
      empty(
        "exchange",
        "No work between agents",
        "When one agent hands work to another, you can follow it here.",
        example,
      )
    );
  },
};
