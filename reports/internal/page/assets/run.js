// This runs before the body is read, so that the accounts never flash up.
document.documentElement.classList.add("scripted");

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// The bench is one screen high, and holds the three views that follow the moment.
function benchView(run, moment) {
  const views = [run.timeline && timelineView(run.timeline, moment), run.matrix && matrixView(run.matrix, moment), run.logs && logsView(run, moment)];
  if (!views.some(Boolean)) return null;
  const bench = el("div", { class: "bench" }, views);
  for (const event of ["click", "keydown"]) {
    bench.querySelector(".timeline")?.addEventListener(event, () => bench.scrollIntoView({ block: "nearest" }));
  }
  return bench;
}

addEventListener("DOMContentLoaded", () => {
  const data = JSON.parse(document.getElementById("data").textContent);
  const panel = document.getElementById("run");
  document.getElementById("accounts")?.remove();
  let wanted, origin;

  const enter = () => {
    panel.focus({ preventScroll: true });
    panel.scrollIntoView();
  };
  const leave = () => (origin?.isConnected ? origin : document.querySelector(".cell[aria-current] a")).focus();

  async function show(index, asked) {
    if (!data.verdicts?.[index]) return;
    wanted = index;
    const run = index === data.first ? data.opening : await unpack(data.details[index]);
    if (wanted !== index) return;
    const group = data.groups.findIndex((runs) => runs.includes(index));
    document.querySelector(".cell[aria-current]")?.removeAttribute("aria-current");
    document.querySelector(`.cell[data-group="${group}"]`).setAttribute("aria-current", "true");

    const moment = new Moment(run.timeline?.moment ?? Infinity);
    const bench = benchView(run, moment);
    const seek = (at) => {
      moment.set(at);
      bench.querySelector(".timeline").focus({ preventScroll: true });
      bench.scrollIntoView({ block: "nearest" });
    };
    panel.replaceChildren(...[
      storyView(run, repeatsView(data.groups[group], index, data.verdicts), seek), bench, run.lab && labView(run.lab, run.causes),
    ].filter(Boolean));
    panel.hidden = false;
    moment.set(moment.at);
    panel.dataset.shown = index;
    if (asked) enter();
  }

  function route() {
    const match = /^#run-(\d+)$/.exec(location.hash);
    show(match ? Number(match[1]) : data.first, match !== null);
  }
  addEventListener("hashchange", route);
  addEventListener("click", (e) => {
    const clicked = e.target.closest('a[href^="#run-"]');
    if (clicked && !panel.contains(clicked)) origin = clicked;
    // A link to the run that is already in the address changes no hash, but must still lead there.
    if (clicked?.hash === location.hash) {
      e.preventDefault();
      enter();
    }
  });
  panel.addEventListener("keydown", (e) => e.key === "Escape" && !e.target.matches("input, select") && leave());
  route();
});
