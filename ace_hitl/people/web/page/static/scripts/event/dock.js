// The buttons or the form below an event.

import { isUnconfirmed } from "../core/delivery.js";
import { h } from "../core/dom.js";
import * as drafts from "../core/drafts.js";
import * as guard from "../core/guard.js";
import { wording } from "../parts/fields.js";
import { button, callout } from "../parts/widgets.js";
import { toneOf } from "./answering.js";

export function dockOf(desk) {
  const { answering, data } = desk;
  if (!data.open && !answering.form) return settled(desk);
  if (data.obstacle) return answering.form ? composer(desk, false) : whatIsLeft(desk);
  const isUnread = data.open && !desk.sight.isComplete;
  const readOn =
    isUnread &&
    button("Read the rest before you approve", () => desk.readOn(), {
      look: "read-on",
      sign: "down",
    });
  const steps = [readOn, data.open && acceptance(desk, isUnread), sandbox(desk, isUnread)];
  const mayNotApprove = isUnread || desk.hasChangesToAccept;
  if (answering.form)
    return [answering.form.purpose === "answer" && steps, composer(desk, mayNotApprove)];
  const isHeld = !guard.isReady() || answering.isSending || Boolean(desk.trouble);
  const isPlain = data.form.is_confirmation || data.form.takes_plain_approval;
  return [
    steps,
    isPlain ? confirmation(desk, isHeld || mayNotApprove) : choices(desk, isHeld, mayNotApprove),
  ];
}

function acceptance(desk, isUnread) {
  if (!desk.data.changes) return null;
  if (desk.accepted)
    return callout("accent", "You have accepted the changes. An approval is for it as it is now.");
  const accept = button("Accept the changes", () => desk.acceptChanges(), {
    key: "y",
    sends: "accept",
    held: isUnread || !guard.isReady(),
  });
  return callout("caution", "It has changed since it was asked.", accept);
}

function sandbox(desk, isUnread) {
  if (!(desk.data.open && desk.data.event.left_to_asker)) return null;
  const [tone, text, label] = desk.isOutsideSandbox
    ? ["caution", "An approval runs it outside the sandbox, as you.", "Leave it to the asker"]
    : ["accent", "It runs in the asker's own wait, inside any sandbox.", "Run it outside instead"];
  const toggle = button(label, () => desk.toggleOutsideSandbox(), {
    key: "o",
    sends: "outside",
    held: isUnread || !guard.isReady(),
  });
  return callout(tone, text, toggle);
}

const opener = (desk, label, purpose, key, look = "quiet") =>
  button(
    label,
    () => (purpose === "answer" ? desk.answering.writeAnswer() : desk.answering.write(purpose)),
    { look, key },
  );

function aside(desk, ...first) {
  return h(
    "div.aside",
    first,
    opener(desk, "Ask back", "message", "m"),
    opener(desk, "Cancel", "cancel", "x"),
  );
}

/** Where no go-ahead is possible: why, and the ways that remain. */
function whatIsLeft(desk) {
  const { answering, data } = desk;
  const isHeld = !guard.isReady() || answering.isSending || Boolean(desk.trouble);
  const left = data.form.is_confirmation ? [] : data.form.choices.filter((c) => c.is_possible);
  const mayReject = !answering.obstacleTo("reject");
  return [
    callout(mayReject ? "caution" : "", data.obstacle),
    left.length > 0 && choiceButtons(desk, left, isHeld, false),
    h("div.actions", mayReject && opener(desk, "Reject", "reject", "r", ""), aside(desk)),
  ];
}

function confirmation(desk, held) {
  const { answering, data } = desk;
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
    opener(desk, starred("Reject", 1), "reject", "r", ""),
    aside(
      desk,
      opener(desk, data.form.is_confirmation ? "Add a note" : "Write", "answer", "Enter"),
    ),
  );
}

function choiceButtons(desk, offered, isHeld, mayNotApprove) {
  const { answering, data } = desk;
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

function choices(desk, isHeld, mayNotApprove) {
  const { data } = desk;
  const reject = opener(desk, "Reject", "reject", "r");
  if (!data.form.choices.length)
    return h("div.actions", opener(desk, "Answer", "answer", "Enter", ""), aside(desk, reject));
  const write = opener(
    desk,
    data.event.inputs.length ? "Fill in" : "Add a note",
    "answer",
    "Enter",
  );
  return [
    choiceButtons(desk, data.form.choices, isHeld, mayNotApprove),
    h("div.actions", aside(desk, write, reject)),
  ];
}

function composer(desk, mayNotApprove) {
  const { answering } = desk;
  const { purpose, composer: form, isBare } = answering.form;
  const isHeld = mayNotApprove && purpose === "answer" && !answering.declines(form.values);
  return form.update({
    held: !guard.isReady() || isHeld,
    obstacle: () => obstacle(desk),
    more: () =>
      answering.isAtRest
        ? aside(
            desk,
            isBare && opener(desk, "Add a note", "answer", "Enter"),
            opener(desk, "Reject", "reject", "r"),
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

function settled(desk) {
  const { event, escalated, offer, receipt, verdict } = desk.data;
  // The stream can bring the receipt before the call returns, and a hold begins only then.
  const held = !guard.isReady() || desk.answering.isSending || desk.isActing;
  // The changes that were accepted follow the answer, a step each.
  const later = receipt.slice(1 + (event.accepted_changes?.lines.length ?? 0));
  const isArchived = event.folder === "archive";
  const sending = (label, act, key, sends, look) => button(label, act, { key, sends, look, held });
  const saveRule = offer && sending("Save the rule", () => desk.saveRule(), "A", "rule");
  return [
    desk.answering.hasWritten && verdict && callout(toneOf(event), verdict),
    offer && callout("accent", `Allow from now on: ${offer}`, saveRule),
    h(
      "div.actions",
      { "data-key": "settled" },
      escalated && sending("Acknowledge", () => desk.acknowledge(), "d", "acknowledge", "primary"),
      desk.next &&
        button("Next", () => desk.goOn(), { look: escalated ? "" : "primary", key: "n", held }),
      !escalated &&
        !(isArchived && event.thread) &&
        sending(isArchived ? "Unarchive" : "Archive", () => desk.archive(), "e", "archive"),
      // It has no letter, and comes last: no button moves when the asker's wait removes it.
      desk.data.can_take_back && sending("Take it back", () => desk.takeBack(), null, "take back"),
      h("p.status", [ending(receipt), ...later.map((step) => step.words)].join(" · ")),
    ),
  ];
}
