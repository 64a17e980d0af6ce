// How long agents have waited on people. Bars start at zero, and a day with no answer has none.

import { h } from "../core/dom.js";
import { duration, time } from "../core/time.js";
import { number, several } from "../core/words.js";
import { dialog } from "./dialog.js";
import { button } from "./widgets.js";

const TITLE = "How long agents waited";
const ROUND_TOPS_S = [10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 28800, 43200];
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });
export const named = (day) => DAY.format(new Date(day.date));

/** `open` counts the open questions, of which the oldest was asked at `openSince`. */
export function chart(days, open, openSince) {
  const settled = days.filter((day) => day.settled);
  const highest = Math.max(0, ...settled.map((day) => day.median_s));
  const top =
    ROUND_TOPS_S.find((seconds) => seconds >= highest) ?? Math.ceil(highest / 86400) * 86400;
  const bar = (day) => {
    if (!day.settled) return h("span.none", { title: `${named(day)}: nothing settled` });
    const title = `${named(day)}: ${duration(day.median_s)}, of ${several(day.settled, "question")}`;
    return h("span", { title, "--share": day.median_s / top });
  };
  const gist = `The median wait of each of the last ${days.length} days. The highest is ${duration(highest)}.`;
  const plot = h(
    "div.plot",
    { role: "img", "aria-label": gist },
    h("div.bars", days.map(bar)),
    h("div.scale", h("span", duration(top)), h("span", "0")),
    h("div.days", h("span", named(days[0])), h("span", "Today")),
  );
  const stillOpen = open
    ? [`${number(open)} still open, the oldest for `, time("age", openSince)]
    : "None is open now";
  return h(
    "figure.chart",
    h("figcaption", h("strong", TITLE), settled.length > 0 && h("span", "median, by day")),
    settled.length
      ? plot
      : h("p.dim", `No person settled a question in the last ${days.length} days.`),
    h(
      "div.foot",
      h("span", stillOpen),
      settled.length > 0 && button("Figures", () => showFigures(settled), { look: "quiet" }),
    ),
  );
}

function showFigures(days) {
  const headings = ["Day", "Settled", "Median", "Longest", "In all"].map((text) =>
    h("th", { scope: "col" }, text),
  );
  const row = (day) => {
    const figures = [
      number(day.settled),
      ...[day.median_s, day.longest_s, day.total_s].map(duration),
    ];
    return h(
      "tr",
      h("th", { scope: "row" }, named(day)),
      figures.map((text) => h("td", text)),
    );
  };
  dialog(
    TITLE,
    h(
      "p.dim",
      "From the ask until it was settled. Questions that policy answered, or that are still open, do not count.",
    ),
    h("table.figures", h("thead", h("tr", headings)), h("tbody", days.toReversed().map(row))),
  );
}
