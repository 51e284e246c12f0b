// The timeline chooses the moment. Its drawing is in chart.js.
function timelineView(t, moment) {
  const holder = el("div", { class: "lanes" });
  let chart, opened;
  const draw = (start) => {
    chart = timelineChart(t, start);
    holder.replaceChildren(steer(chart, t, start, moment));
  };
  draw(t.start);
  moment.follow((at) => {
    chart.follow(at);
    if (!opened) revealFailure(holder);
    opened = true;
  });
  const setUp = t.start > 0 && el("label", {}, el("input", {
    type: "checkbox", onchange: (e) => {
      draw(e.target.checked ? 0 : t.start);
      chart.follow(moment.at);
    },
  }), " set-up");
  const has = (field) => t.paths.some((lane) => lane.series.some((p) => p[field] > 0 && p[AT] >= t.start));
  const legend = el("div", { class: "legend" },
    swatch("up", "up"), has(EXCUSED) && swatch("excused", "excused"), has(DOWN) && swatch("fail", "down, no excuse"),
    has(UNSURE) && swatch("unsure", "perhaps down"), has(LEAKED) && swatch("known", "must not arrive"),
    t.services.length > 0 && el("span", {}, "■ stopped ✕ exited ▶ started"),
    t.stalls.length > 0 && swatch("stall", "harness stalled"));
  return el("div", { class: "time" }, heading("Timeline", legend, setUp), holder);
}

// A long run's rows scroll between the axis and the paths.
function revealFailure(holder) {
  const row = holder.querySelector(".lane.wrong");
  if (row) holder.scrollTop = row.offsetTop + row.offsetHeight + holder.querySelector(".pinned").offsetHeight + 8 - holder.clientHeight;
}

function steer({ node, overlay }, t, start, moment) {
  const span = t.end - start;
  const drag = (e) => {
    const box = overlay.getBoundingClientRect();
    if (e.buttons === 1 && e.clientX >= box.left - 8) moment.set(clamp(start + span * (e.clientX - box.left) / box.width, start, t.end));
  };
  const key = (e) => {
    const step = e.shiftKey ? span / 20 : 10;
    const to = { ArrowLeft: moment.at - step, ArrowRight: moment.at + step, Home: start, End: t.end }[e.key];
    if (to === undefined) return;
    e.preventDefault();
    moment.set(clamp(to, start, t.end));
  };
  return fill(node, {
    tabindex: 0, role: "slider", "aria-label": "Moment", "aria-valuemin": start, "aria-valuemax": t.end,
    onpointerdown: drag, onpointermove: drag, onkeydown: key,
  }, []);
}
