// The story is what a reader asks first: which step, when, which paths, why, and where the evidence is.
function storyView(run, repeats, seek) {
  const answer = (name, ...content) => [el("dt", {}, name), el("dd", { "data-answer": name }, content)];
  const moment = (at, text) => el("button", { class: "seek", type: "button", title: "Show this moment", onclick: () => seek(at) }, text);
  const f = run.failure;
  const step = f && run.timeline.acts.find((a) => a.blamed);
  const pairs = () => el("details", {}, el("summary", {}, f.summary), el("div", { class: "columns" },
    f.pairs.map((p) => el("div", {}, `${p.from} → ${p.to} `, el("small", {}, p.what.join(", ")))),
    f.pairsCut && el("div", {}, `and ${f.pairsCut} more`)));
  const crash = (c) => answer("Crash", `${c.title} at `, moment(c.at, clock(c.at)), el("span", { class: "whole" }, logLink(run.files, c.source)),
    c.lines && el("pre", { tabindex: 0 }, c.lines.join("\n"), c.cut && `\nand ${count(c.cut, "more line")} in its log`));

  return el("div", { class: "story" },
    el("div", { class: "title " + run.verdict }, badge(run.verdict), el("h2", { id: "run-title" }, run.scenario), el("span", { class: "impl" }, run.impl), repeats),
    run.guarantee && el("p", { class: "guarantee" }, run.guarantee),
    el("div", { class: "facts" }, run.facts.map(([name, value]) => el("span", {}, el("small", {}, name + " "), value))),
    el("p", { class: "headline" }, run.headline),
    run.details.map((line) => el("p", { class: "details" }, line)),
    el("dl", { class: "answers" },
      f && answer("Step", step ? moment(step.from, `${f.step}. ${f.stepText}`) : `${f.step}. ${f.stepText}`),
      f && answer("Time", moment(f.moment, f.when)),
      f?.pairs && answer("Paths", pairs()),
      run.causes.length > 0 && answer("Cause", el("ol", { class: "causes" },
        run.causes.map((c, i) => el("li", {}, el("span", { class: "pin" }, String(i + 1)), el("span", {}, c.text))))),
      run.crashes?.map(crash),
      run.remarks.map((r) => answer(r.name, el("div", { class: r.tone ? "toned " + r.tone : "quiet" }, r.lines.map((line) => el("p", {}, line))))),
      run.files && answer("Evidence", evidenceView(run.files)),
      run.again && answer("Again", el("code", { class: "again" }, run.again)),
      run.entries && answer("Accept", el("details", {}, el("summary", {}, "the entry for a known-issues file"), el("pre", { class: "again" }, run.entries)))),
    run.missing && el("p", { class: "notice" }, run.missing));
}

function evidenceView(files) {
  return [
    el("div", { class: "files" }, files.others?.map((file) => link(file)), link(files.folder, "folder"), el("small", { class: "printed" }, files.folder.name)),
    files.logs && el("details", { class: "whole-logs" }, el("summary", {}, count(files.logs.length + (files.logsCut ?? 0), "whole log")),
      el("div", { class: "columns" }, files.logs.map((file) => el("div", {}, link(file), " ", el("small", {}, file.size))),
        files.logsCut && link(files.folder, `and ${files.logsCut} more`))),
  ];
}

function logLink(files, source) {
  const file = files?.logs?.find((log) => log.name === source);
  return file && link(file, "whole log of " + source);
}

function repeatsView(runs, shown, verdicts) {
  return runs.length > 1 && el("nav", { class: "repeats", "aria-label": "Repeats" },
    el("small", {}, `run ${runs.indexOf(shown) + 1} of ${runs.length}\u00a0`),
    runs.map((i, n) => el("a", {
      class: verdicts[i], href: "#run-" + i, title: `run ${n + 1}: ${verdicts[i]}`, "aria-current": i === shown ? "true" : null,
    }, { fail: "✕", known: "✕", error: "!" }[verdicts[i]])));
}
