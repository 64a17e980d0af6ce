// This browser's sign-in. Storage belongs to one origin, port included, as no cookie does.
//
// A tab acts only for the person and the project that it was loaded for. It never sends the key of
// anyone else who has signed in since, so the server refuses what it still tries.

const NAME = "sign-in";

/** Its `key`, and in a team its `project` and `name`. `isEnding` once Sign out was pressed. */
export function stored() {
  try {
    return JSON.parse(localStorage.getItem(NAME)) ?? {};
  } catch {
    return {};
  }
}

/** Throws where storage is blocked. */
export const keep = (signIn) => localStorage.setItem(NAME, JSON.stringify(signIn));

const ownerOf = ({ project, name }) => (name ? JSON.stringify([project, name]) : "");
let own = stored();

export const { project, name } = own;
export const isOnTeam = Boolean(name);
/** Marks what this tab stores. A server on files has only one person. */
export const owner = ownerOf(own);

/** Whether the browser is now signed out, or signed in as someone else. */
export function isReplaced() {
  const now = stored();
  return !now.key || ownerOf(now) !== owner;
}

/** The same person may have signed in again. */
export function key() {
  if (!isReplaced()) own = stored();
  return own.key;
}

export const headers = (text = key()) => (text ? { "Ace-Sign-In": text } : {});
export const forget = () => isReplaced() || keep({ isEnding: true });

export function noteEnding(isEnding) {
  try {
    if (!isReplaced()) keep({ ...stored(), isEnding });
  } catch {
    // A full storage must not stand in the way of signing out.
  }
}

export const formAddress = () =>
  `/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`;

/** A tab that was asleep may have missed the storage's event. */
export function onReplaced(act) {
  const check = () => isReplaced() && act();
  for (const event of ["storage", "pageshow", "focus"]) addEventListener(event, check);
}
