// How things are named, in the same way as in the terminal inbox.

export const number = (count) => count.toLocaleString("en");
export const several = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const spaced = (name) => name.replaceAll("_", " ");
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const oneLine = (text) => text.slice(0, 300).replace(/[ \t\n]+/g, " ");

export const machine = (item) => /^([^/].*?):\//.exec(item.worktree ?? "")?.[1];
export const place = (item) =>
  [machine(item), item.branch || (item.worktree ?? "").split("/").pop()].filter(Boolean).join(":") +
  (item.worktree_gone ? " (worktree gone)" : "");
/** Both ends of a UUID, since those that are made in one minute may begin alike. */
export const short = (id) =>
  /^([^-]*-){4}[^-]*$/.test(id) && id.length === 36 ? `${id.slice(0, 4)}…${id.slice(-4)}` : id;
/** From another machine, the requester is the only name that the asker did not choose. */
export const who = (event) =>
  joined((machine(event) || !event.session) && event.requester, short(event.session ?? ""));

export function size(bytes) {
  if (bytes < 1024) return several(bytes, "byte");
  return bytes < 2 ** 20
    ? `${Math.round(bytes / 1024)} KiB`
    : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

/** A header or a link may be cut off within an escape, which decodeURIComponent would refuse. */
export const decoded = (text) =>
  new URLSearchParams(`text=${text.replace(/[&+]/g, encodeURIComponent)}`).get("text");
