// The injection comparison: choose runs and detectors, then read which finds most.

import { jobList } from "./home.js";
import { get, page, post, url } from "./server.js";
import { field, h, section, select } from "./views/dom.js";
import { counted, number } from "./views/format.js";
import { plainTable } from "./views/table.js";
import { checkbox, form } from "./forms.js";
import { numberInput } from "./views/dom.js";
import { finished } from "./work.js";

export async function comparePage({ choices }) {
  const jobs = await get("jobs");
  const runs = jobs
    .filter((job) => job.kind === "run" && job.state === "done")
    .map((job) => [job.id, job.title]);
  const title = h("header.title", h("h1", "Compare detectors"));
  const intro = h(
    "p",
    "Known defects are added to a copy of one run, and each detector is scored on finding them. A real defect in that run counts as a false alarm, so choose healthy track, and train on another run if you have one.",
  );
  if (!runs.length) {
    const first = h(
      "p.empty",
      h("a", { href: "#/" }, "Open and run a recording"),
      " first, so that its channels are settled.",
    );
    return [title, h("section", intro, first)];
  }
  const group = (label, names, checked) => {
    const boxes = names.map((name) => checkbox(name, { value: name, checked: checked(name) }));
    const chosen = () =>
      boxes
        .map((box) => box.control)
        .filter((input) => input.checked)
        .map((input) => input.value);
    return {
      node: h(
        "div.controls.fields",
        { role: "group", "aria-label": label },
        h("span.quiet", label),
        boxes,
      ),
      chosen,
    };
  };
  const detectors = group("Detectors", choices.detectors, () => true);
  const features = group(
    "Features, for the learners",
    choices.features,
    (name) => name === choices.settings.features,
  );
  const fields = h(
    "section",
    intro,
    h(
      "div.controls.fields",
      field("Train on", select(runs, runs[1]?.[0], { name: "training" })),
      field("Inject into", select(runs, null, { name: "validation" })),
      field("Defects", numberInput("count", choices.injection.count, { required: true })),
      field("Size, as a factor", numberInput("scale", choices.injection.scale, { required: true })),
      field("Seed", numberInput("seed", choices.injection.seed, { required: true })),
    ),
    detectors.node,
    features.node,
  );
  async function start({ training, validation, ...injection }) {
    const trial = {
      training,
      validation,
      injection,
      detectors: detectors.chosen(),
      features: features.chosen(),
    };
    location.hash = page("comparison", { id: (await post("comparisons", null, trial)).id });
  }
  return [title, form("Compare", fields, start), jobList("Results", jobs, "comparison")];
}

export async function comparisonPage({ id, box, signal }) {
  await finished(id, box, signal);
  const { names, rail_km, injected, rate, rows, files } = await get(`comparisons/${id}`);
  const fileUrl = (name) => url(`comparisons/${id}/files/${name}`);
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
  const ranked = (rule) =>
    plainTable(
      columns,
      rows.filter((row) => row.rule === rule).sort((a, b) => b.f1 - a.f1),
    );
  const picture = (name) =>
    h("img.figure", { src: fileUrl(name), alt: name.slice(0, -4), loading: "lazy" });
  const links = [
    ["comparison.zip", "Every table and figure"],
    ["report.html", "Report"],
    ["comparison.csv", "CSV"],
  ];
  return [
    h(
      "header.title",
      h("h1", `Detectors compared on ${names[1]}`),
      h(
        "div.controls",
        h("span.quiet", "Download"),
        links.map(([name, text]) => h("a.button", { href: fileUrl(name) }, text)),
      ),
    ),
    h(
      "p.quiet",
      `${counted(injected, "simulated defect")} added to ${number(rail_km, 1)} km of rail. Trained on ${names[0]}.`,
    ),
    names[0] === names[1] &&
      h(
        "p.notice",
        "The learners were trained on the track that they were scored on, which flatters them.",
      ),
    h(
      "div.columns",
      section(
        `Label-free: the threshold set for ${rate} false alarms per 100 km`,
        ranked("label-free"),
      ),
      section("Best case: the threshold chosen knowing the answers", ranked("best case")),
    ),
    section(
      "Figures",
      files
        .filter((name) => name.endsWith(".png"))
        .map((name, n) =>
          h(
            "details",
            { open: n === 0 },
            h("summary", name.slice(0, -4).replace("_", " ")),
            picture(name),
          ),
        ),
    ),
  ];
}
