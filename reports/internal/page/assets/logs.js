const PRINTED_LINES = 12;

function logsView({ logs, timeline, crashes, files }, moment) {
  const entries = logs.lines.map((l) => ({ at: l.at, source: logs.sources[l.source], text: l.text }));
  for (const e of entries) e.crash = crashes?.find((c) => c.source === e.source && c.since <= e.at && e.at <= c.at);
  for (const a of timeline?.acts ?? []) if (a.kind === "step") entries.push({ at: a.from, source: "step", text: `${a.step}. ${a.text}`, event: true });
  for (const s of timeline?.services ?? []) {
    for (const e of s.events) entries.push({ at: e.at, source: `${s.host} ${s.name}`, text: serviceEvent(e), event: true });
  }
  entries.sort((a, b) => a.at - b.at);
  for (const e of entries) {
    e.node = el("div", { class: e.event ? "event far" : e.crash ? "crash far" : "far", onclick: () => moment.set(e.at, e) },
      el("time", {}, clock(e.at)), el("span", {}, e.source), el("span", {}, e.text));
  }
  const box = el("div", { class: "log", tabindex: 0, "aria-label": "Logs" }, entries.map((e) => e.node));
  const whole = el("span", { class: "whole" });

  let [shown, near] = [entries, []];
  const follow = (at, clicked) => {
    for (const e of near) e.node.classList.replace("now", "far") || e.node.classList.add("far");
    const i = clicked ? shown.indexOf(clicked) : shown.findLastIndex((e) => e.at <= at);
    near = shown.slice(Math.max(0, i - PRINTED_LINES), i + PRINTED_LINES);
    for (const e of near) e.node.classList.remove("far");
    shown[i]?.node.classList.add("now");
    whole.replaceChildren(logLink(files, logs.sources[sources.selectedIndex - 1] ?? shown[i]?.source) ?? "");
    // At a crash, its first line says more than the last of its stack.
    const dying = shown.find((e) => e.crash?.at === at);
    if (!clicked) box.scrollTop = dying ? dying.node.offsetTop - 20 : (shown[i]?.node.offsetTop ?? 0) - box.clientHeight * 0.7;
  };
  moment.follow(follow);
  new ResizeObserver(() => follow(moment.at)).observe(box); // lines wrap anew

  const filter = () => {
    const [source, word] = [logs.sources[sources.selectedIndex - 1], search.value.toLowerCase()];
    for (const e of entries) {
      e.node.hidden = e.source !== "step" && (source && e.source !== source || !`${e.source} ${e.text}`.toLowerCase().includes(word));
    }
    shown = entries.filter((e) => !e.node.hidden);
    follow(moment.at);
  };
  const sources = el("select", { "aria-label": "Log", onchange: filter }, el("option", {}, "all logs"), logs.sources.map((s) => el("option", {}, s)));
  const search = el("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", oninput: filter });
  const note = count(logs.lines.length, "line") + (logs.cut ? `; ${logs.cut.toLocaleString("en")} more are in the whole logs` : "");
  return el("div", { class: "logs" },
    heading("Logs", el("small", {}, note, el("span", { class: "printed" }, "; only those around the chosen moment are printed")), whole, sources, search), box);
}
