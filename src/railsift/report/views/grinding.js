// The grinding plan: the corrugated stretches, joined into lengths of work.

import { badge, button, h } from "./common/dom.js";
import { counted, number } from "./common/format.js";
import { plainTable } from "./common/table.js";

const MOST_ROWS = 500;

/** `onchoose(row)` shows a stretch on the map. */
export function grindingPlan(rows, onchoose) {
  const title = h("h3", "Grinding plan");
  if (!rows.length)
    return [title, h("p.quiet", "No corrugation was found at the wavelengths that were seen.")];
  const measured = (heading, value) => ({ title: heading, numeric: true, value });
  const show = (row) => button("Show on the map", () => onchoose(row));
  const columns = [
    { title: "Severity", value: (row) => badge(row.severity) },
    { title: "Rail", value: (row) => row.rail },
    measured("From (m)", (row) => number(row.start_m)),
    measured("To (m)", (row) => number(row.end_m)),
    measured("Length (m)", (row) => number(row.end_m - row.start_m)),
    measured("Wavelength (mm)", (row) => number(1000 * row.wavelength_m)),
    measured("Depth, peak to peak (mm)", (row) => row.depth_text || "not measured"),
    measured("", (row) => h("span.controls", show(row))),
  ];
  const metres = rows.reduce((sum, row) => sum + row.end_m - row.start_m, 0);
  const more = rows.length > MOST_ROWS ? `; the first ${MOST_ROWS} are shown` : "";
  return [
    title,
    h("p.quiet", `${number(metres)} m of rail in ${counted(rows.length, "length")}${more}. grinding.csv has the plan.`),
    h("div.scroll.short", plainTable(columns, rows.slice(0, MOST_ROWS))),
  ];
}
