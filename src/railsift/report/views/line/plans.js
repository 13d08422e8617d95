// The parts of the line report that are lists: changes, plans, assets, work and runs.

import { h } from "../dom.js";
import { number } from "../format.js";
import { lineColumn, measure, shortTable, text } from "./rows.js";

/** A section of the report. Its name also leads to it from the top of the page. */
export const part = (name, summary, controls, ...contents) =>
  h(
    "section",
    { "aria-label": name },
    h("header", h("h2", name), h("span.quiet", summary), h("div.controls", controls)),
    contents,
  );

export function runsPart({ report, actions }) {
  const { runs } = report.tables;
  const ifAny = (column) => (runs.some((run) => column.value(run)) ? column : []);
  const columns = [
    lineColumn(report),
    text("Run", "run"),
    { title: "Recording", value: (run) => actions.runName?.(run, run.name) ?? run.name },
    { title: "Date", value: (run) => h("span.whole", run.date ?? h("b", "none")) },
    ifAny(text("Vehicle", "vehicle")),
    measure("From (km)", "from_km", 3),
    measure("To (km)", "to_km", 3),
    measure("Assessed (km)", "km_assessed", 2),
    {
      title: "Odometer error (%)",
      numeric: true,
      value: (r) => r.odometer_error != null && number(100 * r.odometer_error, 2),
    },
    measure("Defects", "events"),
    ifAny(text("Doubts", "doubts")),
    actions.run ? { title: "", numeric: true, value: actions.run } : [],
  ];
  const none = "The line has no run, so no track is assessed.";
  return part(
    "Runs",
    "the newest first",
    null,
    shortTable("Runs", columns, runs.toReversed(), none),
  );
}
