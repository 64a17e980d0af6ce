// Starts the page: shows the view and the row that the address names, and keeps them live.
//
// Only the person moves the selection. The one exception is a first row for an empty pane.

import { signals } from "./core/api.js";
import { confirmDeliveries, onLateArrival } from "./core/delivery.js";
import { byId, patch, wide } from "./core/dom.js";
import * as guard from "./core/guard.js";
import { dropTypedAhead, listen } from "./core/keys.js";
import { go, isPlainClick, leaveFor, onRoute } from "./core/router.js";
import { onReminder } from "./core/selection.js";
import * as signIn from "./core/sign-in.js";
import { changed, onChange, take } from "./core/store.js";
import { follow } from "./core/stream.js";
import { isUnopened, urgentAddress } from "./parts/arrivals.js";
import { showHelp } from "./parts/help.js";
import { List } from "./parts/list.js";
import { hush, say } from "./parts/notices.js";
import * as pane from "./parts/pane.js";
import { drawMenu, learnProject, showProblems } from "./parts/menu.js";
import { history } from "./views/history.js";
import { questions } from "./views/questions.js";
import { reports } from "./views/reports.js";
import { sessions, startAnAgent } from "./views/sessions.js";
import { threads } from "./views/threads.js";

const VIEWS = [questions, sessions, threads, reports, history];
const list = new List(picked);
let view = null;
let selected = null;
let detail = null;

function route(cause = guard.means()) {
  const wanted = VIEWS.find((each) => each.rowIn(location.pathname) !== undefined) ?? questions;
  const id = wanted.rowIn(location.pathname) ?? null;
  if (wanted === view && id === selected) return draw();
  const left = selected;
  if (wanted !== view) {
    view?.leave?.();
    view = wanted;
    byId("tools").replaceChildren(view.tools ?? "");
    view.enter?.();
  }
  selected = id;
  detail?.close();
  dropTypedAhead();
  guard.holdUntilDrawn();
  hush();
  pane.clearPane();
  detail = id === null ? null : view.open(id, { cause, next });
  byId("app").classList.toggle("reading", id !== null);
  draw();
  detail?.refresh();
  list.revealSelected();
  if (!wide.matches && id !== null) pane.focusReader();
  else if (!wide.matches && left !== null) list.focusRow(left);
  else if (list.hasFocus) list.focusRow(id); // The ring never stays behind on another row.
}

function draw() {
  const rows = view.rows(selected);
  if (selected === null && rows.length && wide.matches) {
    return go(view.addressOf(rows[0].id), { replace: true, cause: "surprise" });
  }
  patch(byId("view-title"), view.title);
  patch(byId("tally"), view.tally());
  list.show(view, rows, selected);
  drawMenu(VIEWS, view);
}

/** `find` picks a row from a list. It gives whether there was one. */
function move(find, replace = selected !== null) {
  const row = find(list.rows);
  if (!row) return false;
  const hadFocus = list.hasFocus;
  go(view.addressOf(row.id), { replace, cause: list.hasShifted(find) ? "surprise" : undefined });
  if (wide.matches && (hadFocus || guard.means() === "key")) list.focusRow(row.id);
  return true;
}

function picked(click, at) {
  if (!isPlainClick(click)) return;
  click.preventDefault();
  move((rows) => rows[at], false);
}

const indexIn = (rows) => rows.findIndex((row) => row.id === selected);
const step = (by) => () => move((rows) => rows[Math.max(0, indexIn(rows) + by)]);

function next() {
  const urgent = urgentAddress();
  // It may have come just now, so the person may be expecting another.
  if (urgent) return go(urgent, { replace: view === questions && !!detail, cause: "surprise" });
  const find = (rows) => {
    const at = indexIn(rows);
    const newAbove = rows.filter((row, index) => index < at && isUnopened(row.id));
    return [...newAbove, ...rows.slice(at + 1), ...rows].find(
      (row) => row.id !== selected && view.isPressing?.(row),
    );
  };
  if (move(find)) return;
  if (!wide.matches) leaveFor(view.home());
  say("Nothing else needs you here.", "good");
}

function escape() {
  if (detail?.dismiss?.()) return;
  if (!wide.matches && selected !== null) leaveFor(view.home());
  else if (view !== questions) go(questions.home());
  else questions.clearFilters();
}

const KEYS = {
  j: step(1),
  k: step(-1),
  ArrowDown: step(1),
  ArrowUp: step(-1),
  g: () => move((rows) => rows[0]),
  G: () => move((rows) => rows.at(-1)),
  n: next,
  " ": () => pane.scrollBy(0.85),
  b: () => pane.scrollBy(-0.85),
  PageDown: () => pane.scrollBy(0.85),
  PageUp: () => pane.scrollBy(-0.85),
  J: () => pane.scrollBy(0.1),
  K: () => pane.scrollBy(-0.1),
  v: pane.scrollToEnd,
  S: () => go(sessions.home()),
  T: () => go(threads.home()),
  R: () => go(reports.home()),
  H: () => go(history.home()),
  N: startAnAgent,
  Escape: escape,
  "!": showProblems,
  "?": showHelp,
};

listen({
  commands: () => ({ ...KEYS, ...view.keys, ...detail?.keys }),
  form: () => (detail?.composer?.element.isConnected ? detail.composer : null),
  isLoading: () => Boolean(detail?.isLoading),
  alreadySettled: () => detail?.alreadySettled,
});
onReminder((text) => say(text, "caution"));
onLateArrival(() => say("What you sent did arrive. Only the reply was lost.", "good"));
onRoute(route);
onChange((concerns) => {
  for (const each of VIEWS) each.noteChange?.(concerns, each === view);
  draw();
  detail?.noteChange(concerns);
});
guard.onTurn(() => detail?.refresh());
wide.addEventListener("change", draw);
signals.addEventListener("warning", ({ detail: text }) => say(text, "caution"));

// A page that has shown something stays, with what was typed, and says that it is signed out.
let hasShown = false;
const toSignIn = () => location.replace(signIn.formAddress());
// This address may mean something else in another project.
const followSignIn = () => (signIn.stored().key ? location.replace("/") : toSignIn());
signIn.onReplaced(followSignIn);
if (signIn.key()) {
  route("surprise");
  follow((name, value) => {
    if (value === "signed out") {
      if (signIn.stored().isEnding) signIn.forget();
      if (signIn.isReplaced()) return followSignIn();
      if (!hasShown) return toSignIn();
    }
    take(name, value);
    if (name !== "snapshot") return;
    hasShown = true;
    confirmDeliveries();
    learnProject().then(() => changed());
  });
} else toSignIn();
