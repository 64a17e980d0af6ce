// For /sign-in: keeps the key that the server has just given, or guards the form.

import { headers, keep, stored } from "./core/sign-in.js";

const { dataset } = document.querySelector("main");

function refuse(text) {
  const alert = Object.assign(document.createElement("p"), { role: "alert", textContent: text });
  document.querySelector("main").replaceChildren(document.querySelector("h1"), alert);
}

if (dataset.key) {
  const earlier = stored().key;
  try {
    keep({ key: dataset.key, project: dataset.project, name: dataset.name });
    // Nothing else could end the one that this replaces.
    const ending = { method: "POST", headers: headers(earlier), keepalive: true };
    if (earlier) fetch("/page/sign-out", ending).catch(() => {});
    location.replace(dataset.next);
  } catch {
    refuse("This browser lets the page store nothing. Allow site data for it, and sign in again.");
  }
} else if (!isSecureContext && !("allowsHttp" in dataset)) {
  // Behind a proxy, only the browser knows how the token would travel.
  refuse(
    "This address is plain HTTP, which would show your token to the network. Use its https " +
      "address. If the network is yours alone, set allow_http: true on the server.",
  );
} else if (stored().isEnding && !stored().key) {
  const status = { role: "status", textContent: "You have signed out of this browser." };
  document.querySelector("h1").after(Object.assign(document.createElement("p"), status));
}
