// Each state has a sign as well as a colour, for readers and printers that cannot tell red from green. The worst comes first.
const REACH = {
  leaked: { colour: "known", sign: "!", name: "must not arrive" },
  down: { colour: "fail", sign: "✕", name: "down" },
  partly: { colour: "partly", sign: "/", name: "some down" },
  unsure: { colour: "unsure", sign: "?", name: "perhaps down", pale: true },
  excused: { colour: "excused", sign: "~", name: "excused", pale: true },
  blocked: { colour: "blocked", sign: "–", name: "down, as it must be", pale: true, right: true },
  up: { colour: "up", sign: "", name: "up", right: true },
};
const LISTED_PAIRS = 100;

function reach(p) {
  if (p[LEAKED]) return "leaked";
  if (p[DOWN]) return p[DOWN] + p[UNSURE] + p[EXCUSED] >= p[EXPECTED] ? "down" : "partly";
  if (p[UNSURE]) return "unsure";
  if (p[EXCUSED]) return "excused";
  if (p[EXPECTED]) return "up";
  return p[FORBIDDEN] ? "blocked" : null;
}

// pairsAt says of every pair that is probed or marked how it stands at a moment.
function pairsAt(m, at) {
  const pairs = new Map();
  for (const { from, to, series } of m.cells) {
    const point = pointAt(series, at);
    const all = point[EXPECTED] > 2 && point[DOWN] + point[UNSURE] + point[EXCUSED] >= point[EXPECTED];
    const kinds = all ? "every kind" : m.kinds.filter((_, bit) => Math.floor(point[KINDS] / 2 ** bit) % 2).join(", ");
    const state = reach(point);
    if (state) pairs.set(`${from} ${to}`, { from, to, state, point, what: REACH[state].name + (kinds && ": " + kinds) });
  }
  for (const { from, to, what, since, until, excused } of m.marks) {
    const pair = pairs.get(`${from} ${to}`);
    if (at < since || until <= at || excused && pair && !REACH[pair.state].right) continue;
    pairs.set(`${from} ${to}`, { point: NOTHING, ...pair, from, to, state: excused ? "excused" : "leaked", what: excused ? "excused: " + what : what });
  }
  return pairs;
}

function tally(pairs) {
  const sum = (...fields) => pairs.reduce((n, pair) => fields.reduce((n, field) => n + pair.point[field], n), 0);
  const [down, excused, marked] = [sum(DOWN, UNSURE, EXCUSED), sum(EXCUSED), pairs.filter((p) => p.state === "leaked").length];
  return `${count(down, "path")} down` + (excused ? `, ${excused === down ? "all" : excused} excused` : "") +
    `; ${Math.max(0, sum(EXPECTED) - down).toLocaleString("en")} up` + (marked ? `; ${count(marked, "pair")} got what must not arrive` : "");
}

function matrixView(m, moment) {
  const name = (i) => (m.units[i].host && m.units[i].name === m.units[i].node ? m.units[i].name + " host" : m.units[i].name);
  const grid = matrixGrid(m.units, name);
  const [when, legend, readout] = [el("small"), el("div", { class: "legend" }), el("p", { class: "readout" })];
  const list = el("div", { class: "pairs", tabindex: 0, "aria-label": "Pairs that are not right" });
  const describe = (p) => `${name(p.from)} → ${name(p.to)} `;
  let pairs;

  const point = (e) => {
    const [from, to] = grid.cellAt(e);
    const inside = e.type !== "pointerleave" && m.units[from] && m.units[to];
    readout.textContent = inside ? describe({ from, to }) + (pairs.get(`${from} ${to}`)?.what ?? "not probed") : tally([...pairs.values()]);
  };
  moment.follow((at) => {
    pairs = pairsAt(m, at);
    const [all, order] = [[...pairs.values()], Object.keys(REACH)];
    const wrong = all.filter((p) => !REACH[p.state].right).sort((a, b) => order.indexOf(a.state) - order.indexOf(b.state));
    grid.paint(all);
    legend.replaceChildren(...order.filter((state) => all.some((p) => p.state === state)).map((state) => swatch(REACH[state].colour, REACH[state].name)),
      swatch("rule", "not probed"));
    list.replaceChildren(...wrong.slice(0, LISTED_PAIRS).map((p) => el("div", { "data-state": p.state }, describe(p), el("small", {}, p.what))));
    if (wrong.length > LISTED_PAIRS) list.append(`and ${wrong.length - LISTED_PAIRS} more`);
    when.textContent = `at ${clock(at)}${m.byNode ? ", node by node" : ""}`;
    readout.textContent = tally(all);
  });
  return el("div", { class: "reach" }, heading("Who reaches whom", when), fill(grid.node, { onpointermove: point, onpointerleave: point }, []), legend, readout, list);
}
