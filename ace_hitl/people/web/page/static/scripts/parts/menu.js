// All that is around the views: their links and counts, the tab's title, the theme, the connection.

import { get, post } from "../core/api.js";
import { byId, h, patch, visible } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { remember } from "../core/memory.js";
import { SEND_KEY } from "../core/selection.js";
import * as signIn from "../core/sign-in.js";
import { needsPerson, store } from "../core/store.js";
import { number, several } from "../core/words.js";
import { dialog } from "./dialog.js";
import { showHelp } from "./help.js";
import { button, callout, keyCap } from "./widgets.js";

const GRACE_MS = 1500; // A restart of the server is over before anyone needs to know.
const root = document.documentElement;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches);
const OUTAGES = {
  lost: "Reconnecting to ace-hitl serve…",
  "no database": "The server's database is unavailable. This page goes on when it is back.",
};
let about = null;
let graceTimer = 0;

export async function learnProject() {
  about ??= await get("/page/about").catch(() => null);
  store.project = about?.project ?? signIn.project;
}

export function drawMenu(views, current) {
  const project = store.project ?? signIn.project;
  patch(byId("index-project"), project);
  patch(
    byId("project"),
    h("img", { src: "/page/static/icon.svg", alt: "" }),
    h("span", { title: project }, project ?? "ace-hitl"),
  );
  patch(
    byId("views"),
    views.map((view) => viewLink(view, view === current)),
  );
  drawExtras();
  drawConnection();
  const count = [...store.events.values()].filter(needsPerson).length;
  const title = [`${count ? `(${number(count)}) ` : ""}${current.title}`, project, "ace-hitl"];
  document.title = visible(title.filter(Boolean).join(" · "));
  const address = `/page/static/${count ? "icon-open" : "icon"}.svg`;
  if (byId("icon").getAttribute("href") !== address) byId("icon").href = address;
}

function viewLink(view, isCurrent) {
  const { count, tone = "", meaning = "" } = view.badge?.() ?? {};
  return h(
    "a.place",
    {
      href: view.home(),
      title: view.title,
      "data-inside": true,
      "data-key": view.title,
      "aria-current": isCurrent && "page",
    },
    icon(view.sign),
    h("span.label", view.title),
    count > 0 && h(`span.count.${tone}`, number(count), h("span.unseen", ` ${meaning}`)),
  );
}

function drawExtras() {
  const extra = (look, sign, label, onclick, key) =>
    h(
      `button.place.${look}`,
      { type: "button", title: label, "data-key": sign, onclick },
      icon(sign),
      h("span.label", label),
      key && keyCap(key),
    );
  patch(
    byId("extras"),
    store.problems.length > 0 &&
      extra("caution", "warning", several(store.problems.length, "problem"), showProblems, "!"),
    extra("", "person", signIn.name ?? "Signed in", showAccount),
    extra("", "theme", isDark() ? "Light theme" : "Dark theme", switchTheme),
    extra("for-keyboards", "keyboard", "Keys", showHelp, "?"),
  );
}

function showAccount() {
  const fault = h("div", { role: "alert" });
  // The key is kept until the server has ended it, or nothing could end it any more.
  async function signOut() {
    try {
      signIn.noteEnding(true); // Other tabs may learn it from the server first.
      await post("/page/sign-out");
    } catch ({ code, message, isInDoubt }) {
      if (code !== "unauthorized" && !isInDoubt) signIn.noteEnding(false);
      const text = `You are still signed in. ${message} Try again.`;
      if (code !== "unauthorized") return patch(fault, callout("bad", text));
    }
    signIn.forget();
    location.replace("/sign-in");
  }
  const who = signIn.name
    ? `${about ? `An ${about.role} of` : "In"} the project ${signIn.project}. ` +
      "Your answers are logged by this name."
    : "This browser has the rights of the server's token.";
  dialog(
    signIn.name ? `Signed in as ${signIn.name}` : "Signed in",
    h("p", who),
    fault,
    h("div.actions", button("Sign out", signOut, { key: SEND_KEY, sends: "sign out" })),
  );
}

/** Switching to the system's own theme follows the system again. */
function switchTheme() {
  const wantsDark = !isDark();
  root.dataset.theme = wantsDark === systemIsDark.matches ? "" : wantsDark ? "dark" : "light";
  remember("theme", root.dataset.theme || null);
  drawExtras();
}

systemIsDark.addEventListener("change", drawExtras);

export function showProblems() {
  const found = store.problems.map((text) => callout("caution", text));
  const advice = found.length
    ? "For more, run ace-hitl doctor."
    : "No file is broken, and no event was lost with its worktree.";
  dialog("Problems", h("p.dim", advice), h("div.files", found));
}

function drawConnection() {
  const banner = byId("connection");
  if (OUTAGES[store.connection]) {
    const stale = store.loaded ? " What you see may be out of date." : "";
    const show = () => patch(banner, `${OUTAGES[store.connection]}${stale} Your drafts are safe.`);
    if (banner.hasChildNodes() || !store.loaded) show();
    else graceTimer ||= setTimeout(show, GRACE_MS);
    return;
  }
  clearTimeout(graceTimer);
  graceTimer = 0;
  const link = h("a.button", { href: signIn.formAddress() }, "Sign in");
  const how = signIn.name
    ? "Your sign-in has expired, or its token was revoked."
    : "Open the link that ace-hitl serve printed, or give its token.";
  const text = `You are signed out. ${how} Your drafts are safe.`;
  patch(banner, store.connection === "signed out" && [h("span", text), link]);
}
