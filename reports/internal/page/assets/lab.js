function labView(lab, causes) {
  const blame = (p) => (p.causes ? " blamed" + (p.causes.includes(1) ? " first" : "") : "");
  const pin = (p) => p.causes && el("span", { class: "pin", title: p.causes.map((n) => causes[n - 1].text).join("\n") }, p.causes.join(" "));
  const part = (p) => el("div", { class: "part" + blame(p) },
    pin(p), el("b", {}, p.name), p.note && [" ", el("small", {}, p.note)], (p.ports ?? []).map(part));
  const host = (h) => {
    const wired = h.workloads || h.devices;
    return el("div", { class: "host" + blame(h) + (wired ? "" : " bare") }, pin(h),
      h.external && el("i", { class: "uplink" }),
      el("header", {}, el("b", {}, h.id), h.target && el("em", {}, "target"), h.gateway && el("em", {}, "gateway"),
        el("small", {}, h.underlay + (h.external ? ", external " + h.external : ""))),
      el("div", { class: "services" }, (h.services ?? []).join(", ")),
      el("div", { class: "stack" + (wired ? " wired" : "") },
        h.workloads && el("div", { class: "workloads" }, h.workloads.map(part), h.workloadsCut && el("small", {}, `and ${h.workloadsCut} more`)),
        (h.devices ?? []).map(part)));
  };
  const drawing = el("div", { class: "drawing" },
    el("div", { class: "network management" }, "management network"),
    el("div", { class: "hosts" }, lab.hosts.map(host), lab.cut > 0 && el("div", { class: "host more" }, count(lab.cut, "more host"))),
    el("div", { class: "network underlay" }, "underlay network"),
    lab.hosts.some((h) => h.external) && el("div", { class: "network external" }, "external network", lab.outside && part({ name: "outside", note: lab.outside })),
    lab.virtual && el("div", { class: "network virtual" }, "services", lab.virtual.map(part)));
  const note = drawing.querySelector(".blamed") ? "as last seen; the numbers are those of the diagnosis" : "as last seen";
  return el("div", { class: "lab" }, heading("The lab", el("small", {}, note)), drawing);
}
