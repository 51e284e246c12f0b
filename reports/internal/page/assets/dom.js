// Strings become text nodes and attribute values, never markup: nothing here parses HTML.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}
const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const clock = (ms) => (ms / 1000).toFixed(3) + "s";
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
const heading = (title, note, ...tools) =>
  el("div", { class: "heading" }, el("h3", {}, title), note, el("span", { class: "tools" }, tools));
const swatch = (colour, name) => el("span", {}, el("i", { style: `background:var(--${colour})` }), name);
const badge = (verdict) => el("b", { class: "badge " + verdict }, verdict);
// Evidence opens in another tab, so that the page keeps its moment.
const link = (file, name = file.name) => el("a", { href: file.href, target: "_blank", title: file.size ?? null }, name);

// The fields of a point, in the order of series.go.
const [AT, EXPECTED, DOWN, UNSURE, EXCUSED, FORBIDDEN, LEAKED, KINDS] = [0, 1, 2, 3, 4, 5, 6, 7];
const NOTHING = [0, 0, 0, 0, 0, 0, 0, 0];
const pointAt = (series, at) => series.findLast((p) => p[AT] <= at) ?? NOTHING;

// A moment is the one clock that all the views of a run follow.
class Moment {
  views = [];
  constructor(at) { this.at = at; }
  follow(view) { this.views.push(view); }
  set(at, source) {
    this.at = at;
    for (const view of this.views) view(at, source);
  }
}
