// The key of this browser's sign-in. Storage belongs to one origin, port included, as no cookie does.

const NAME = "sign-in";

/** Read anew each time, since another tab may have signed in or out. */
export function key() {
  try {
    return localStorage.getItem(NAME);
  } catch {
    return null;
  }
}

/** Throws where storage is blocked. */
export const keep = (text) => localStorage.setItem(NAME, text);
export const forget = () => localStorage.removeItem(NAME);
export const headers = (text = key()) => (text ? { "Ace-Sign-In": text } : {});
export const formAddress = () =>
  `/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`;

/** In another tab. */
export const onSignOut = (act) => addEventListener("storage", () => key() || act());
