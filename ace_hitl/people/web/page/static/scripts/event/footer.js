// The buttons or the form below an event.

import { isUnconfirmed } from "../core/delivery.js";
import { h } from "../core/dom.js";
import * as drafts from "../core/drafts.js";
import * as guard from "../core/guard.js";
import { wording } from "../parts/fields.js";
import { button, callout } from "../parts/widgets.js";
import { toneOf } from "./answering.js";

export function footerOf(detail) {
  const { answering, data } = detail;
  if (!data.open && !answering.form) return settled(detail);
  if (data.obstacle) return answering.form ? composer(detail, false) : whatIsLeft(detail);
  const isUnread = data.open && !detail.sight.isComplete;
  const readOn =
    isUnread &&
    button("Read the rest before you approve", () => detail.readOn(), {
      look: "read-on",
      sign: "down",
    });
  const steps = [readOn, data.open && acceptance(detail, isUnread), sandbox(detail, isUnread)];
  const mayNotApprove = isUnread || detail.hasChangesToAccept;
  if (answering.form)
    return [answering.form.purpose === "answer" && steps, composer(detail, mayNotApprove)];
  const isHeld = !guard.isReady() || answering.isSending || Boolean(detail.trouble);
  const isPlain = data.form.is_confirmation || data.form.takes_plain_approval;
  return [
    steps,
    isPlain ? confirmation(detail, isHeld || mayNotApprove) : choices(detail, isHeld, mayNotApprove),
  ];
}

function acceptance(detail, isUnread) {
  if (!detail.data.changes) return null;
  if (detail.accepted)
    return callout("accent", "You have accepted the changes. An approval is for it as it is now.");
  const accept = button("Accept the changes", () => detail.acceptChanges(), {
    key: "y",
    sends: "accept",
    held: isUnread || !guard.isReady(),
  });
  return callout("caution", "It has changed since it was asked.", accept);
}

function sandbox(detail, isUnread) {
  if (!(detail.data.open && detail.data.event.left_to_asker)) return null;
  const [tone, text, label] = detail.isOutsideSandbox
    ? ["caution", "An approval runs it outside the sandbox, as you.", "Leave it to the asker"]
    : ["accent", "It runs in the asker's own wait, inside any sandbox.", "Run it outside instead"];
  const toggle = button(label, () => detail.toggleOutsideSandbox(), {
    key: "o",
    sends: "outside",
    held: isUnread || !guard.isReady(),
  });
  return callout(tone, text, toggle);
}

const opener = (detail, label, purpose, key, look = "quiet") =>
  button(
    label,
    () => (purpose === "answer" ? detail.answering.writeAnswer() : detail.answering.write(purpose)),
    { look, key },
  );

function aside(detail, ...first) {
  return h(
    "div.aside",
    first,
    opener(detail, "Ask back", "message", "m"),
    opener(detail, "Cancel", "cancel", "x"),
  );
}

/** Where no approval is possible: why, and the ways that remain. */
function whatIsLeft(detail) {
  const { answering, data } = detail;
  const isHeld = !guard.isReady() || answering.isSending || Boolean(detail.trouble);
  const left = data.form.is_confirmation ? [] : data.form.choices.filter((c) => c.is_possible);
  const mayReject = !answering.obstacleTo("reject");
  return [
    callout(mayReject ? "caution" : "", data.obstacle),
    left.length > 0 && choiceButtons(detail, left, isHeld, false),
    h("div.actions", mayReject && opener(detail, "Reject", "reject", "r", ""), aside(detail)),
  ];
}

function confirmation(detail, held) {
  const { answering, data } = detail;
  const starred = (label, at) =>
    data.form.choices[at]?.recommended ? `${label} ★ recommended` : label;
  return h(
    "div.actions",
    button(starred("Approve", 0), () => answering.approve(), {
      look: "primary",
      key: "a",
      held,
      sends: !answering.needsForm() && "approve",
    }),
    opener(detail, starred("Reject", 1), "reject", "r", ""),
    data.always &&
      button("Always allow…", () => answering.offerAlways(), { look: "whole", key: "A", held }),
    aside(
      detail,
      opener(detail, data.form.is_confirmation ? "Add a note" : "Write", "answer", "Enter"),
    ),
  );
}

function choiceButtons(detail, offered, isHeld, mayNotApprove) {
  const { answering, data } = detail;
  const choiceButton = (choice) => {
    const look = data.form.choices.length === 1 && choice.goes_ahead ? "choice.primary" : "choice";
    const held = isHeld || (mayNotApprove && !choice.declines);
    return button(wording(choice), () => answering.pick(choice), {
      look,
      key: choice.key,
      held,
      sends: !answering.needsForm(choice) && `choice ${choice.id}`,
      "data-key": choice.id,
    });
  };
  return h("div.choices", { role: "group", "aria-label": "Choices" }, offered.map(choiceButton));
}

function choices(detail, isHeld, mayNotApprove) {
  const { data } = detail;
  const reject = opener(detail, "Reject", "reject", "r");
  if (!data.form.choices.length)
    return h("div.actions", opener(detail, "Answer", "answer", "Enter", ""), aside(detail, reject));
  const write = opener(
    detail,
    data.event.inputs.length ? "Fill in" : "Add a note",
    "answer",
    "Enter",
  );
  return [
    choiceButtons(detail, data.form.choices, isHeld, mayNotApprove),
    h("div.actions", aside(detail, write, reject)),
  ];
}

function composer(detail, mayNotApprove) {
  const { answering } = detail;
  const { purpose, composer: form, isBare } = answering.form;
  const isHeld = mayNotApprove && purpose === "answer" && !answering.declines(form.values);
  return form.update({
    held: !guard.isReady() || isHeld,
    obstacle: () => obstacle(detail),
    more: () =>
      answering.isAtRest
        ? aside(
            detail,
            isBare && opener(detail, "Add a note", "answer", "Enter"),
            opener(detail, "Reject", "reject", "r"),
          )
        : button("Back", () => answering.close(), { key: "Escape" }),
  });
}

/** With who it was: the receipt may be screens above, and someone else may have been first. */
const ending = ([{ words, details }]) => `${words} ${details}`.trim();

function obstacle({ answering, data: { event, open, receipt }, trouble }) {
  const { purpose, event: shown, composer: form } = answering.form ?? {};
  if (!form || form.isBusy) return null;
  const kept = drafts.hasText(event.id) ? " Your text is kept." : "";
  if (trouble)
    return callout("caution", `This cannot be read now, so it cannot be answered.${kept}`);
  if (!open && isUnconfirmed(event.id))
    return callout("caution", `This is ${event.status}, perhaps by what you sent.${kept}`);
  if (!open)
    return callout(
      "caution",
      `This was ${event.status} while you typed, so nothing can be sent. ${ending(receipt)}.${kept}`,
    );
  if (answering.obstacleTo(purpose)) return callout("caution", answering.obstacleTo(purpose) + kept);
  if (shown.digest === event.digest || purpose === "message") return null;
  const again = button("I have read it", () => answering.renew());
  return callout(
    "caution",
    `This changed while you typed. Read it, and answer again.${kept}`,
    again,
  );
}

function settled(detail) {
  const { event, escalated, offer, offer_reach: reach, receipt, verdict } = detail.data;
  // The stream can bring the receipt before the call returns, and a hold begins only then.
  const held = !guard.isReady() || detail.answering.isSending || detail.isActing;
  // The changes that were accepted follow the answer, a step each.
  const later = receipt.slice(1 + (event.accepted_changes?.lines.length ?? 0));
  const isArchived = event.folder === "archive";
  const sending = (label, act, key, sends, look) => button(label, act, { key, sends, look, held });
  const saveRule = offer && sending("Save the rule", () => detail.saveRule(), "A", "rule");
  return [
    detail.answering.hasWritten && verdict && callout(toneOf(event), verdict),
    offer && callout("accent", `Allow from now on, ${reach}: ${offer}`, saveRule),
    h(
      "div.actions",
      { "data-key": "settled" },
      escalated && sending("Acknowledge", () => detail.acknowledge(), "d", "acknowledge", "primary"),
      detail.next &&
        button("Next", () => detail.goOn(), { look: escalated ? "" : "primary", key: "n", held }),
      !escalated &&
        !(isArchived && event.thread) &&
        sending(isArchived ? "Unarchive" : "Archive", () => detail.archive(), "e", "archive"),
      // It has no letter, and comes last: no button moves when the asker's wait removes it.
      detail.data.can_take_back && sending("Take it back", () => detail.takeBack(), null, "take back"),
      h("p.status", [ending(receipt), ...later.map((step) => step.words)].join(" · ")),
    ),
  ];
}
