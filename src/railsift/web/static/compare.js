// The injection comparison: choose runs and detectors, then read which finds most.

import { checkbox, form } from "./forms.js";
import { moment } from "./home/listing.js";
import { showRefusal } from "./notices.js";
import { deleteButton } from "./result/keeping.js";
import { get, page, post, url } from "./server.js";
import { field, fill, h, numberInput, section, select } from "./views/common/dom.js";
import { counted, number } from "./views/common/format.js";
import { plainTable } from "./views/common/table.js";
import { finished, jobsView } from "./work.js";

const LEAST_KM = 0.5; // A shorter run holds too few defects to be the first choice.

export async function comparePage({ choices, signal }) {
  const earlier = h("div");
  const refresh = async () => fill(earlier, comparisonList(await get("comparisons"), refresh));
  const jobs = jobsView(["comparison"], signal, () => refresh().catch(showRefusal));
  await jobs.start();
  const [results] = await Promise.all([get("results"), refresh()]);
  const runs = results.filter((row) => row.is_own && !row.problem);
  const intro = h(
    "p",
    "Known defects are added to a copy of one run, and each detector is scored on finding them. ",
    "The run's own clear defects count neither way. Train on another run if you have one.",
  );
  const first = h(
    "p.empty",
    h("a", { href: "#/" }, "Find the defects of a recording"),
    " first, so that its channels are settled.",
  );
  return [
    h("header.title", h("h1", "Compare detectors")),
    runs.length ? trialForm(runs, choices, intro, signal) : h("section", intro, first),
    jobs.node,
    earlier,
  ];
}

function trialForm(runs, { detectors, learners, features, settings, injection }, intro, signal) {
  const options = runs.map((run) => [run.id, `${run.name}, scanned ${moment(run.scanned)}`]);
  const roomy = runs.find((run) => run.km >= LEAST_KM);
  const validation = select(options, roomy?.id, { name: "validation" });
  const training = select([["", "the same run"], ...options], "", { name: "training" });
  const group = (label, kind, names, isChecked) =>
    h(
      "div.controls.fields",
      { role: "group", "aria-label": label },
      h("span.quiet", label),
      names.map((name) => checkbox(name, { name: `${kind} ${name}`, checked: isChecked(name) })),
    );
  const fields = h(
    "section",
    intro,
    h("div.controls.fields", field("Inject into", validation), field("Train on", training)),
    h(
      "div.controls.fields",
      field("Defects", numberInput("count", null, { placeholder: `up to ${injection.count}` })),
      field("Size, as a factor", numberInput("scale", injection.scale)),
      field("Seed", numberInput("seed", injection.seed)),
    ),
    group("Detectors", "detector", detectors, () => true),
    group("Features, for the learners", "features", features, (name) => name === settings.features),
  );
  async function start(values, status) {
    const ticked = (kind, names) => names.filter((name) => values[`${kind} ${name}`]);
    const given = ["count", "scale", "seed"].filter((name) => values[name] !== null);
    const trial = {
      validation: values.validation,
      training: values.training || values.validation,
      injection: Object.fromEntries(given.map((name) => [name, values[name]])),
      detectors: ticked("detector", detectors),
      features: ticked("features", features),
    };
    if (!trial.detectors.length) throw new Error("Detectors: tick at least one.");
    if (!trial.features.length && trial.detectors.some((name) => learners.includes(name)))
      throw new Error("Features: tick at least one, or no learner.");
    const job = await post("comparisons", null, trial);
    location.hash = page("comparison", { id: (await finished(job.id, status, signal)).result });
  }
  return form("Compare", fields, start, { key: "compare", lasting: true });
}

function comparisonList(rows, refresh) {
  const link = (row) => h("a", { href: page("comparison", { id: row.id }) }, row.names[1]);
  const stored = ({ id, names }) => ({ id, name: `The comparison on ${names[1]}` });
  const columns = [
    { title: "Run", value: link },
    { title: "Conclusion", value: (row) => h("p", row.conclusion) },
    { title: "Made", value: (row) => moment(row.made) },
    { title: "", value: (row) => deleteButton(stored(row), refresh, { class: "link" }) },
  ];
  const table = h("div.scroll.tall.listing", plainTable(columns, rows));
  return rows.length > 0 && section("Earlier comparisons", table);
}

export async function comparisonPage({ id }) {
  const found = await get("comparison", { id });
  const { names, rail_km, injected, rate, rows } = found;
  const fileUrl = (name) => url("comparison/file", { id, name });
  const count = (title, name) => ({ title, numeric: true, value: (row) => number(row[name]) });
  const columns = [
    { title: "Detector", value: (row) => row.name },
    count("Found", "true_positives"),
    count("Missed", "false_negatives"),
    count("False", "false_positives"),
    { title: "F1", value: (row) => [h("meter", { value: row.f1 ?? 0 }), ` ${number(row.f1, 2)}`] },
    {
      title: "95% interval",
      value: (row) => row.f1_low != null && `${number(row.f1_low, 2)} to ${number(row.f1_high, 2)}`,
    },
  ];
  function ranked(rule) {
    const own = rows.filter((row) => row.rule === rule).sort((a, b) => b.f1 - a.f1);
    return h("div.scroll.listing", plainTable(columns, own));
  }
  const picture = ({ heading, text, name }) =>
    section(
      heading,
      h("p.caption", text),
      name && h("img.figure", { src: fileUrl(`files/figures/${name}.png`), alt: heading }),
    );
  const links = [
    ["comparison.zip", "Every table and figure"],
    ["files/report.html", "Report"],
    ["files/comparison.csv", "CSV"],
  ].map(([name, text]) => h("a.button", { href: fileUrl(name) }, text));
  return [
    h(
      "header.title",
      h("h1", `Detectors compared on ${names[1]}`),
      h("div.controls", h("span.quiet", "Download"), links),
    ),
    h("p.conclusion", found.conclusion),
    h(
      "p.quiet",
      `${counted(injected, "simulated defect")} added to ${number(rail_km, 1)} km of rail. `,
      `Trained on ${names[0]}. ${found.false_events}`,
    ),
    names[0] === names[1] &&
      h("p.notice", "The detectors were trained on the track that they were scored on, which flatters the learners."),
    h(
      "div.columns",
      section(`Label-free: the threshold for ${rate} false alarms per 100 km`, ranked("label-free")),
      section("Best case: the threshold chosen knowing the answers", ranked("best case")),
    ),
    found.figures.map(picture),
  ];
}
