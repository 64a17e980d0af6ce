// An event's attachments: pictures inline, small texts on request, and everything as a download.

import { blobAt, path, request } from "../core/api.js";
import { h, own } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { size } from "../core/words.js";
import { say } from "../parts/notices.js";
import { button, section } from "../parts/widgets.js";

const LARGEST_VIEWED = 1024 * 1024;

const addressOf = (id, name) => path`/api/v1/events/${id}/attachments/${name}`;
let fetched = { id: null, copies: new Map() };

/** The address of a copy in the browser. Those of one event are kept at a time. */
function copyOf(id, name) {
  if (fetched.id !== id) {
    for (const copy of fetched.copies.values()) copy.then(URL.revokeObjectURL, () => {});
    fetched = { id, copies: new Map() };
  }
  const { copies } = fetched;
  if (!copies.has(name)) {
    copies.set(name, blobAt(addressOf(id, name)).then(URL.createObjectURL));
    copies.get(name).catch(() => copies.delete(name));
  }
  return copies.get(name);
}

export function pictureOf(id, name) {
  const image = h("img", { alt: name });
  copyOf(id, name).then(
    (address) => (image.src = address),
    () => image.dispatchEvent(new Event("error")),
  );
  return image;
}

async function save(id, name) {
  try {
    Object.assign(h("a"), { href: await copyOf(id, name), download: name }).click();
  } catch (refusal) {
    say(refusal.message, "caution");
  }
}

export function filesOf(id, files) {
  if (!files.length) return null;
  const list = h(
    "ul.files",
    files.map((file) => item(id, file)),
  );
  if (!files.every((file) => file.original)) return own(section("files", "Attachments", list));
  return own(
    h("details.originals", h("summary", `The files as they were (${files.length})`), list),
  );
}

function item(id, { name, size: bytes, picture }) {
  const text = h("pre.output.plain", { hidden: true });
  const toggle = async ({ currentTarget }) => {
    text.hidden = !text.hidden;
    currentTarget.setAttribute("aria-expanded", !text.hidden);
    if (!text.hidden) text.replaceChildren(h("span", await contentAt(addressOf(id, name))));
  };
  const view =
    !picture &&
    bytes <= LARGEST_VIEWED &&
    button("View", toggle, {
      look: "quiet",
      "aria-expanded": "false",
      "aria-label": `View ${name}`,
    });
  const download = button("", () => save(id, name), {
    look: "quiet",
    sign: "download",
    "aria-label": `Download ${name}`,
  });
  const image = picture && pictureOf(id, name);
  const framed = image && h("a", { target: "_blank", rel: "noopener noreferrer" }, image);
  if (image) {
    image.onload = () => (framed.href = image.src);
    image.onerror = () => framed.remove();
  }
  return h(
    "li.file",
    framed,
    h(
      "div.line",
      icon("file", "dim"),
      h("span.name", name),
      h("span.dim", size(bytes)),
      view,
      download,
    ),
    text,
  );
}

async function contentAt(address) {
  try {
    const { text } = await request("GET", address);
    return text.includes("\0") ? "Binary content, which cannot be shown" : text;
  } catch (refusal) {
    return refusal.message;
  }
}
