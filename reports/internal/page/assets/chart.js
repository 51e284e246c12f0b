const SERVICE_MARKS = {
  exited: ["✕", "fail"], "gave-up": ["⊘", "fail"], stopped: ["■", "skip"], paused: ["‖", "error"],
  started: ["▶", "skip"], respawned: ["▶", "error"], resumed: ["▶", "skip"],
};
const SERVICE_STATES = { ready: "running", resumed: "running", started: "starting", respawned: "starting" };
const serviceEvent = (e) => (e.detail.startsWith(e.what) ? e.detail : e.what + (e.detail && ": " + e.detail));

function timelineChart(t, start) {
  const x = (at) => clamp(100 * (at - start) / (t.end - start), 0, 100);
  const between = (from, to) => `left:min(${x(from)}%,100% - 3px);width:${x(to) - x(from)}%`;
  const bar = (kind, from, to, title = null) => to >= start && el("i", { class: "bar " + kind, style: between(from, to), title });
  const lane = (kind, label, ...marks) =>
    el("div", { class: "lane " + kind }, el("span", { class: "label" }, label), el("div", { class: "track" }, marks));
  const name = (text) => el("span", { title: text }, text);

  // A remark goes wherever there is most room: after its bar, before it or in it.
  const remark = (text, from, to) => {
    const [before, inside, after] = [x(from), x(to) - x(from), 100 - x(to)];
    if (inside > Math.max(before, after)) return el("span", { class: "remark within", style: between(from, to), title: text }, text);
    const style = after >= before ? `left:${x(to)}%;right:0` : `left:0;right:${100 - before}%;text-align:right`;
    return el("span", { class: "remark", style, title: text }, text);
  };
  const actLane = (a) => lane(
    [a.kind, a.blamed && "blamed", a.withdrawn && "withdrawn", ["fail", "known", "error"].includes(a.verdict) && "wrong"].filter(Boolean).join(" "),
    [el("small", { class: "number" }, a.kind !== "excuse" && String(a.step)), name(a.text), a.verdict && badge(a.verdict)],
    a.bars.map(([from, to]) => bar(a.verdict ?? "", from, to, `${clock(from)} to ${clock(to)}`)),
    a.converged > start && bar("took " + a.verdict, a.from, a.converged),
    a.deadline > start && a.deadline <= a.to + 1 && el("i", { class: "deadline", style: `left:${x(a.deadline)}%`, title: "the bound ran out at " + clock(a.deadline) }),
    remark(a.remark, a.from, a.to));
  const acts = t.acts.filter((a) => start === 0 || !a.setUp && a.to >= start).map(actLane);

  const services = t.services.map((s) => lane("service", [name(s.name), " ", el("small", {}, s.host)],
    s.events.map((e, i) => SERVICE_STATES[e.what] && bar(SERVICE_STATES[e.what], e.at, s.events[i + 1]?.at ?? t.end)),
    s.events.filter((e) => e.at >= start && SERVICE_MARKS[e.what]).map((e) => el("b", {
      class: "mark " + SERVICE_MARKS[e.what][1], style: `left:${x(e.at)}%`, title: `${clock(e.at)} ${serviceEvent(e)}`,
    }, SERVICE_MARKS[e.what][0]))));
  if (t.servicesCut > 0) services.push(lane("service", el("small", {}, count(t.servicesCut, "more service") + " not shown")));
  const busy = t.busy.filter(([from, to]) => to >= start && to - from >= 200);
  if (busy.length > 0) services.push(lane("service", name("the machine was busy"), busy.map(([from, to]) => bar("busy", from, to, "programs mostly waited for a processor"))));

  const paths = t.paths.map((p) => lane("paths", [name(p.name), " ", el("small", {}, count(p.paths, "path"))], outageChart(p.series, x, t.end)));

  const marks = ticks(start, t.end);
  const [label, cursor] = [el("b"), el("div", { class: "cursor" })];
  const overlay = el("div", { class: "overlay" },
    marks.map((at) => el("div", { class: "tick", style: `left:${x(at)}%` })),
    t.stalls.filter(([, to]) => to >= start).map(([from, to]) => el("div", { class: "stall", style: between(from, to) })),
    cursor);
  const node = el("div", { class: "timeline" },
    lane("axis", el("small", { class: "hint" }, "click, drag or ← → for a moment"),
      marks.map((at) => el("span", { style: `left:${x(at)}%` }, at / 1000 + "s")), label),
    acts, services.length > 0 && el("div", { class: "group" }, services), el("div", { class: "group pinned" }, paths), overlay);
  return {
    node, overlay,
    follow(at) {
      cursor.style.left = x(at) + "%";
      label.style.left = `min(${x(at)}%, 100% - 14px)`;
      label.textContent = clock(at);
      fill(node, { "aria-valuenow": Math.round(at), "aria-valuetext": clock(at) }, []);
    },
  };
}

// The height is the share of the lane's paths, but even one of thousands gets a visible sliver.
function outageChart(series, x, end) {
  const area = (colour, share) => {
    let d = "";
    series.forEach((p, i) => {
      const part = share(p) / (p[EXPECTED] + p[FORBIDDEN] || 1);
      const [from, to] = [x(p[AT]), x(series[i + 1]?.[AT] ?? end)];
      if (part > 0 && to > from) d += `M${from} 20V${20 - clamp(20 * part, 4, 20)}H${Math.max(to, from + 0.2)}V20Z`;
    });
    return svg("path", { d, fill: `var(--${colour})`, "data-state": colour });
  };
  return svg("svg", { viewBox: "0 0 100 20", preserveAspectRatio: "none", "shape-rendering": "crispEdges" },
    area("blocked", (p) => p[FORBIDDEN] && p[EXPECTED] + p[FORBIDDEN]), area("up", (p) => p[EXPECTED]),
    area("excused", (p) => p[EXCUSED] && p[EXCUSED] + p[DOWN] + p[UNSURE]), area("unsure", (p) => p[UNSURE] && p[DOWN] + p[UNSURE]),
    area("fail", (p) => p[DOWN]), area("known", (p) => p[LEAKED] && p[EXPECTED] + p[FORBIDDEN] + p[LEAKED]));
}

function ticks(from, to) {
  const rough = (to - from) / (innerWidth < 700 ? 4 : 10);
  const step = Math.max(1, [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10(rough))).find((s) => s >= rough));
  const list = [];
  for (let at = Math.ceil(from / step) * step; at <= to; at += step) list.push(at);
  return list;
}
