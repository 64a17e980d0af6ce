// What is read of an event.

import { path } from "../core/api.js";
import { isUnconfirmed } from "../core/delivery.js";
import { h, own, wide } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { go } from "../core/router.js";
import { askerOf, hasLostAsker } from "../core/store.js";
import { time } from "../core/time.js";
import { capital, machine, place, several, who } from "../core/words.js";
import { scrollToLatest } from "../parts/pane.js";
import { prose } from "../parts/prose.js";
import { conversationView, hasLastMessage } from "../parts/conversation.js";
import { button, callout, fact, head, linkLine, plain, section, tag } from "../parts/widgets.js";
import { diffOf } from "./diff.js";
import { filesOf, pictureOf } from "./files.js";

const PRIORITIES = { urgent: "bad", high: "caution", low: "" };
const GRAVE_TERMS = /^(Risk|Deletes|Renames|Empties)/;
const SIGNS = {
  done: ["done", "good"],
  declined: ["declined", "caution"],
  awaited: ["awaited", "dim"],
  held: ["awaited", "caution"],
  running: ["running", "caution"],
  failed: ["alert", "bad"],
};

/** A risk stands for the priority that comes with it. */
export function urgencyTag(priority, risk) {
  if (risk && risk !== "low") return tag(`${risk} risk`, risk === "critical" ? "bad" : "caution");
  return priority in PRIORITIES && tag(priority, PRIORITIES[priority]);
}

export class EventContent {
  #built = new Map();
  #detail;

  /** `detail` has what its buttons do. */
  constructor(detail) {
    this.#detail = detail;
  }

  /** Builds a large part again only when what it is made of has changed. */
  #once(name, source, build) {
    const mark = JSON.stringify(source);
    if (this.#built.get(name)?.mark !== mark) this.#built.set(name, { mark, element: build() });
    return this.#built.get(name).element;
  }

  sections(data, unsent) {
    const { event, open } = data;
    const threadId = event.thread ? event.id : event.thread_id;
    const written = (nodes) => prose(nodes, (name) => pictureOf(event.id, name));
    const context =
      data.context &&
      this.#once("context", data.context, () =>
        own(section("context", "Context", written(data.context))),
      );
    const asked = data.asked.map((nodes, at) =>
      this.#once(`asked ${at}`, nodes, () => own(written(nodes))),
    );
    return [
      heading(data),
      open && steering(askerOf(event.id)),
      event.problem && callout("caution", event.problem),
      !open && receipt(data.receipt),
      open && !wide.matches && latestReply(data),
      unsent && this.unsent(unsent),
      asked,
      open &&
        event.approvers.length > 0 &&
        !event.cannot_answer &&
        callout("", `Only these may answer: ${event.approvers.join(", ")}`),
      open && data.secret_use && callout("", data.secret_use),
      open && event.clipboard && this.#handed(event.clipboard),
      // The reason for a change would be lost below a long diff.
      data.has_diff && context,
      data.changes && changes(data.changes),
      data.terms.length > 0 && terms(data, this.#detail.isOutsideSandbox),
      data.has_diff &&
        this.#once("diff", event.digest, () => diffOf(event.id, () => this.#detail.look())),
      !data.has_diff && context,
      this.#once("files", data.files, () => filesOf(event.id, data.files)),
      event.draft && section("in file", "Typed in the file, not sent", plain(event.draft)),
      event.refused.map((edit) => section(edit.at, "A later edit, refused", plain(edit.text))),
      conversationView(data.conversation, this.#detail),
      threadId && linkLine(path`/threads/${threadId}`, "exchange", "Open the thread"),
    ];
  }

  unsent(text) {
    const copy = button("Copy", () => this.#detail.copy(), { key: "c" });
    return section(
      "unsent",
      isUnconfirmed(this.#detail.id) ? "Your text, which may have arrived" : "Your draft, not sent",
      callout(
        "caution",
        text,
        copy,
        button("Discard", () => this.#detail.discardDraft(), { sends: "discard" }),
      ),
    );
  }

  #handed({ label, value, sensitive }) {
    const shown = sensitive
      ? h("code", { role: "img", "aria-label": "hidden" }, "••••••••")
      : h("code", value);
    const copy = button("Copy", () => this.#detail.copy(), { sign: "copy", key: "c" });
    return h("div.handed", h("div", h("p.dim", label), shown), copy);
  }
}

/** What its agent was told and has not acted on may change the answer. */
function steering(session) {
  if (!session?.paused && !session?.unread) return null;
  const words = [
    session.paused && "Its agent is paused.",
    session.unread && `Its agent has ${several(session.unread, "message")} still queued.`,
  ];
  const open = () => go(path`/sessions/${session.id}`, { detour: true });
  return callout("caution", words.filter(Boolean).join(" "), button("Open the session", open));
}

function presence(event, conversation) {
  if (hasLostAsker(event.id)) return fact("caution", icon("warning"), "asker gone");
  if (event.waiting) return fact("good", icon("dot"), "waiting");
  if (hasLastMessage(conversation)) return fact("good", icon("check"), "has your message");
  return fact("", icon("ring"), "not waiting");
}

/** On a phone the conversation may lie screens below. */
function latestReply({ event, conversation }) {
  const latest = event.message_count > 0 && conversation?.remarks.at(-1);
  if (!latest || latest.by_person) return null;
  const text = latest.text.length > 200 ? `${latest.text.slice(0, 200)}…` : latest.text;
  return section(
    "reply",
    `${latest.sender} wrote`,
    h("div.remark", plain(text), button("Go to the conversation", scrollToLatest)),
  );
}

function heading({ event, open, lapsed, conversation }) {
  return head(
    event.title.split("\n")[0],
    urgencyTag(event.priority, event.action?.risk),
    open && event.status !== "pending" && tag(event.status, "caution"),
    open && presence(event, conversation),
    open &&
      event.expires_at &&
      fact("caution", icon("clock"), "expires in ", time("left", event.expires_at)),
    lapsed && tag("lapsed", "caution"),
    !lapsed &&
      event.lapses_at &&
      fact("", icon("clock"), "unused, lapses in ", time("left", event.lapses_at)),
    place(event) && fact("", icon("branch"), place(event)),
    fact("", icon("terminal"), who(event)),
    open ? time("ago", event.created_at) : fact("", "asked ", time("ago", event.created_at)),
    event.tags.map((name) => fact("", `#${name}`)),
  );
}

/** The whole line, in which the parts that need the person stand out. */
export function commandOf({ command }) {
  const piece = ([text, isMarked]) => (isMarked ? h("mark", text) : text);
  return command.length > 0 && h("p.command", h("code", command.map(piece)));
}

function sentence({ label, subject, text, is_grave: isGrave }, at, all) {
  const words = h(isGrave ? "strong" : "span", text);
  return [all[at - 1]?.label !== label && h("dt.said", label), h("dd.said", subject && [h("code", subject), " "], words)];
}

function terms({ event, open, terms: all, explanation, has_diff: hasDiff }, isOutsideSandbox) {
  const isCommand = ([label]) => label === "Effect" || label === "Command";
  const title = event.effect ? "Effect" : hasDiff ? "Change" : event.action ? "Action" : "Terms";
  const isLeft = event.left_to_asker && !isOutsideSandbox;
  const here = isLeft ? "the asker runs it" : "runs as you, outside the sandbox";
  const runs = machine(event) ? "runs on the asker's machine" : here;
  const note = event.effect ? runs : event.action && "the agent does this itself";
  const condition = ([label, text]) => [
    h("dt", label),
    h(GRAVE_TERMS.test(label) ? "dd.bad" : "dd", text),
  ];
  return h(
    open ? "section.terms" : "section.terms.over",
    // Other terms make another element, which has not been seen.
    { "data-terms": true, "data-key": event.digest },
    h("h3", icon("shield"), title, open && note && h("span", note)),
    all.filter(([label]) => label === "Effect").map(([, text]) => h("p.command", h("code", text))),
    commandOf(explanation),
    h("dl", explanation.sentences.map(sentence), all.filter((term) => !isCommand(term)).map(condition)),
  );
}

function changes({ lines, digest }) {
  return h(
    "section.terms.changes",
    { "data-terms": true, "data-key": `changes ${digest}`, "aria-label": "Changes" },
    h("h3", icon("warning"), "No longer as it was asked"),
    h(
      "ul",
      lines.map((line) => h("li", capital(line))),
    ),
  );
}

function receipt(steps) {
  const item = ({ sign, words, details, at, said, note, output }) => {
    const [name, tone] = SIGNS[sign];
    const when = at && [details && ", ", time("ago", at)];
    const line = h("p", h("strong", words), " ", h("span.dim", details, when));
    return h(
      `li.${tone}`,
      icon(name),
      line,
      said && plain(said),
      note && h("div.note", h("p.dim", "Note"), plain(note)),
      output && h("pre.output.plain", output),
    );
  };
  return h("section.receipt", { "aria-label": "Receipt" }, h("ol.steps", steps.map(item)));
}
