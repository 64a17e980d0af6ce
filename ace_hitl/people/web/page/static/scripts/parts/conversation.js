// A conversation. What was said is plain text.

import { h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { time } from "../core/time.js";
import { copy } from "./clipboard.js";
import { button, plain, section, tag } from "./widgets.js";

const STATES = {
  queued: ["clock", "caution"],
  delivered: ["check", "dim"],
  replied: ["checks", "good"],
};

const MORE = 100;

/** It names a file on the agent's machine, which the server does not hand out. */
function artifact({ name, kind, path, metadata }) {
  const copyPath = button("", () => copy("the path", path), {
    look: "quiet",
    sign: "copy",
    "aria-label": `Copy the path of ${name}`,
  });
  return h(
    "li.file",
    h("div.line", icon("file", "dim"), h("span.name", name), tag(kind), copyPath),
    [path, metadata].map((text) => text && h("code.about", text)),
  );
}

/** Whether an asker was handed what the person asked back, and has not replied yet. */
export const hasLastMessage = (conversation) => conversation?.remarks.at(-1)?.state === "delivered";

/** `detail` is the pane that shows it. `nameOf` says who a remark is from. */
export function conversationView(conversation, detail, nameOf = (remark) => remark.sender) {
  if (!conversation?.remarks.length) return null;
  const { length } = conversation.remarks;
  const showWhole = ({ target }) => detail.showLatest(length + MORE, target.closest("li"));
  const showEarlier = ({ target }) =>
    detail.showLatest(length + MORE, target.closest("li").nextElementSibling);
  const item = (remark) => {
    const [sign, tone] = STATES[remark.state] ?? [];
    const state = sign && h(`span.${tone}`, icon(sign), remark.state);
    const byline = h("p.byline", h("strong", nameOf(remark)), time("ago", remark.at), state);
    return h(
      remark.by_person ? "li.remark.mine" : "li.remark",
      { "data-key": remark.at },
      byline,
      remark.text && plain(remark.text),
      remark.artifacts.length > 0 &&
        h("ul.files", { "aria-label": "Artifacts" }, remark.artifacts.map(artifact)),
      remark.is_cut && button("Show all of it", showWhole),
      remark.withdrawable &&
        button("Withdraw", () => detail.withdraw(remark), { sends: `withdraw ${remark.id}` }),
    );
  };
  const earlier =
    conversation.earlier && h("li.byline", button("Show earlier messages", showEarlier));
  const list = h("ol.conversation", earlier, conversation.remarks.map(item));
  return section("conversation", conversation.title, list);
}
