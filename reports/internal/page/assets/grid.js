// The grid is the drawing of the matrix. Rows send, and columns receive.
function matrixGrid(units, name) {
  const SIDE = 270;
  const n = units.length;
  const size = Math.min(SIDE / n, 40);
  const gap = size > 12 ? 2 : size > 4 ? 0.6 : 0;
  const font = clamp(size * 0.8, 9, 11);
  const short = (i) => (name(i).length > 14 ? name(i).slice(0, 13) + "…" : name(i));
  const margin = 10 + font * 0.56 * Math.max(5, ...units.map((_, i) => short(i).length));
  const upright = size < 24;
  const top = margin * (upright ? 1 : 0.8);
  const every = Math.ceil((font + 2) / size);
  const labels = units.map((_, i) => i % every === 0 && [
    svg("text", { x: -6, y: (i + 0.5) * size + font / 3, "text-anchor": "end" }, short(i)),
    svg("text", { transform: `translate(${(i + 0.5) * size + font / 3} -6) rotate(${upright ? -90 : -50})` }, short(i)),
  ]);
  const corner = [["to →", -16], ["from ↓", -4]].map(([text, y]) => svg("text", { x: -4, y, "text-anchor": "end", "font-size": 9, class: "corner" }, text));
  const square = (p) => `M${p.to * size} ${p.from * size}h${size - gap}v${size - gap}h${gap - size}z`;
  const sign = (p) => svg("text", {
    x: (p.to + 0.5) * size - 1, y: (p.from + 0.66) * size - 1, style: `fill:var(--${REACH[p.state].pale ? "ink" : "card"})`,
  }, REACH[p.state].sign);

  // One path for each state, not an element for each cell, keeps a large lab quick.
  const layers = Object.entries(REACH).map(([state, r]) => svg("path", { fill: `var(--${r.colour})`, "data-state": state }));
  const signs = svg("g", { "text-anchor": "middle", "font-size": size * 0.45, "pointer-events": "none" });
  const ground = svg("rect", { width: n * size - gap, height: n * size - gap, fill: "var(--inset)" });
  return {
    node: svg("svg", {
      class: "matrix", role: "img", "aria-label": "Who reaches whom", "font-size": font,
      viewBox: `${-margin} ${-top} ${margin * (upright ? 1.1 : 1.4) + Math.max(n * size, 240)} ${top + n * size + 4}`,
    }, ground, layers, signs, labels, corner),
    paint(pairs) {
      for (const layer of layers) layer.setAttribute("d", pairs.filter((p) => p.state === layer.dataset.state).map(square).join(""));
      signs.replaceChildren(...pairs.filter((p) => size > 12 && REACH[p.state].sign).map(sign));
    },
    cellAt(e) {
      const box = ground.getBoundingClientRect();
      return [(e.clientY - box.top) / box.height, (e.clientX - box.left) / box.width].map((f) => Math.floor(f * n));
    },
  };
}
