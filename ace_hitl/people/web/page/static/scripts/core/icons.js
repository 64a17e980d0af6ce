// Line drawings on a grid of 20 by 20.

const RING = "M10 2.75a7.25 7.25 0 1 0 0 14.5a7.25 7.25 0 0 0 0-14.5z";
const PATHS = {
  inbox: "M3 11l2-6.5h10l2 6.5v4.5h-14zM3 11h4l1 2h4l1-2h4",
  terminal:
    "M4.5 4h11a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2h-11a2 2 0 0 1-2-2v-8a2 2 0 0 1 2-2zM6 8l2 2-2 2M10.5 12h3",
  exchange: "M3.5 6.5h12M13 3.5l3 3-3 3M16.5 13.5h-12M7 10.5l-3 3 3 3",
  pulse: "M2.5 10h3l2.5-6 4 12 2.5-6h3",
  clock: `${RING}M10 6v4l2.5 2`,
  search: "M9 3.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 0 0 0-11zM13 13l3.5 3.5",
  theme: `${RING}M10 3v14M12.5 4v12M15 6v8`,
  keyboard: "M2.5 5h15v10h-15zM6 8.5h.01M10 8.5h.01M14 8.5h.01M7 12h6",
  check: "M4.5 10.5l3.5 3.5 7.5-8",
  checks: "M2 10.5l3.5 3.5 7.5-8M10.5 14l7.5-8",
  cross: "M5.5 5.5l9 9M14.5 5.5l-9 9",
  done: `${RING}M7 10.25l2 2 4-4.5`,
  declined: `${RING}M7.75 7.75l4.5 4.5M12.25 7.75l-4.5 4.5`,
  ring: "M10 6a4 4 0 1 0 0 8a4 4 0 0 0 0-8z",
  dot: "M10 6a4 4 0 1 0 0 8a4 4 0 0 0 0-8zM10 7.5a2.5 2.5 0 1 0 0 5a2.5 2.5 0 0 0 0-5zM10 9a1 1 0 1 0 0 2a1 1 0 0 0 0-2z",
  awaited: RING,
  running: `${RING}M8.5 7.5l4 2.5-4 2.5z`,
  paused: `${RING}M8.25 7.75v4.5M11.75 7.75v4.5`,
  stopped: `${RING}M8 8h4v4h-4z`,
  question: `${RING}M8 8.25a2 2 0 1 1 3 1.75c-.7.4-1 .7-1 1.25M10 13.75v.01`,
  info: `${RING}M10 9.5v4M10 6.5v.01`,
  alert: `${RING}M10 6.5v4M10 13.5v.01`,
  warning: "M10 3l7.5 13.5h-15zM10 8.5v3M10 14v.01",
  plus: "M10 5v10M5 10h10",
  back: "M12.5 4l-6 6 6 6",
  forward: "M8 5.5l4.5 4.5-4.5 4.5",
  down: "M10 4v12M5.5 11.5l4.5 4.5 4.5-4.5",
  branch:
    "M6 3v9.5M6 12.5a2 2 0 1 0 0 4a2 2 0 0 0 0-4zM14 4a2 2 0 1 0 0 4a2 2 0 0 0 0-4zM14 8c0 4-2.5 6.5-6 6.5",
  copy: "M7.5 7.5h9v9h-9zM12.5 4.5v-1h-9v9h1",
  file: "M5 2.5h6l4 4v11h-10zM11 2.5v4h4",
  download: "M10 3.5v9M6.5 9l3.5 3.5 3.5-3.5M4 16.5h12",
  person: "M10 3.5a3 3 0 1 0 0 6a3 3 0 0 0 0-6zM4 16.5c.5-3 2.75-4.5 6-4.5s5.5 1.5 6 4.5",
  shield: "M10 2.5l6 2.25v5c0 3.75-2.5 6.25-6 7.75-3.5-1.5-6-4-6-7.75v-5z",
};
const SVG = "http://www.w3.org/2000/svg";

export function icon(name, tone = "") {
  const drawing = document.createElementNS(SVG, "svg");
  drawing.setAttribute("class", `icon ${tone}`.trim());
  drawing.setAttribute("viewBox", "0 0 20 20");
  drawing.setAttribute("aria-hidden", "true");
  drawing.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return drawing;
}
