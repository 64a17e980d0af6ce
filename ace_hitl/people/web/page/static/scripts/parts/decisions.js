// How often policy left an action to a person, and what it decided by itself.

import { get } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { time } from "../core/time.js";
import { joined, number, several } from "../core/words.js";
import { named } from "./chart.js";
import { dialog } from "./dialog.js";
import { button, callout, tag } from "./widgets.js";

const TITLE = "What policy decided";
const PAGE = 50;

const total = ({ allowed, denied, asked }) => allowed + denied + asked;
const rate = (day) => `${Math.round(day.asks_per_100)} ask${Math.round(day.asks_per_100) === 1 ? "" : "s"} per 100`;

/** One line, so that the person's own answers stay in sight. */
export function askingLine(days) {
  const latest = days.findLast(total);
  if (!latest) return null;
  const when = latest === days.at(-1) ? "today" : `on ${named(latest)}`;
  return h(
    "div.chart",
    h(
      "div.foot",
      h("span", `${rate(latest)} actions ${when}`),
      button("Policy", () => showDecisions(days), { look: "quiet", "aria-label": TITLE }),
    ),
  );
}

function plot(days) {
  const bar = (day) =>
    total(day)
      ? h("span", {
          title: `${named(day)}: ${rate(day)}, of ${several(total(day), "action")}`,
          "--share": day.asks_per_100 / 100,
        })
      : h("span.none", { title: `${named(day)}: no actions` });
  return h(
    "figure.chart",
    h("figcaption", h("strong", "Asks per 100 actions"), h("span", "by day")),
    h(
      "div.plot",
      { role: "img", "aria-label": "The figures follow, by day." },
      h("div.bars", days.map(bar)),
      h("div.scale", h("span", "100"), h("span", "0")),
      h("div.days", h("span", named(days[0])), h("span", "Today")),
    ),
  );
}

function figures(days) {
  const headings = ["Day", "Allowed", "Denied", "Asked", "Per 100"];
  const row = (day) =>
    h(
      "tr",
      h("th", { scope: "row" }, named(day)),
      [day.allowed, day.denied, day.asked, Math.round(day.asks_per_100)].map((count) =>
        h("td", number(count)),
      ),
    );
  return h(
    "table.figures",
    h("thead", h("tr", headings.map((text) => h("th", { scope: "col" }, text)))),
    h("tbody", days.filter(total).toReversed().map(row)),
  );
}

function item({ at, decision, title, action, rule, session }) {
  const isAllowed = decision === "allow";
  return h(
    "li",
    h("code", action.command ?? title),
    h(
      "p",
      tag(isAllowed ? "allowed" : "denied", isAllowed ? "good" : "bad"),
      h("span", joined(rule && `by ${rule}`, session && `session ${session}`)),
      time("ago", at),
    ),
  );
}

function showDecisions(days) {
  const [list, end] = [h("ol.decisions"), h("div")];
  const box = h("input", { type: "checkbox", onchange: () => load() });
  let latestLoad = 0;
  async function load(before) {
    const turn = ++latestLoad;
    const asked = { days: days.length, limit: PAGE, only_denied: box.checked, ...(before && { before }) };
    try {
      const page = await get(`/api/v1/policy/decisions?${new URLSearchParams(asked)}`);
      if (turn !== latestLoad) return;
      if (!before) list.replaceChildren();
      list.append(...page.decisions.map(item));
      const none = !list.children.length && h("p.dim", `None in the last ${days.length} days.`);
      patch(end, page.next ? button("Show older", () => load(page.next)) : none);
    } catch (refusal) {
      if (turn === latestLoad)
        patch(end, callout("bad", refusal.message, button("Try again", () => load(before))));
    }
  }
  const heading = h("div.among", h("h3", "Decided without you"), h("label", box, "Only denied"));
  dialog(TITLE, h("div.decided", plot(days), figures(days), heading, list, end));
  load();
}
