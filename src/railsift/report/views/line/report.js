// One line or several, as both the saved report and the app show them.

import { button, fill, h } from "../common/dom.js";
import { counted } from "../common/format.js";
import { conditionPart } from "./condition.js";
import { headline } from "./headline.js";
import {
  assetsPart,
  changesPart,
  forecastPart,
  grindingPart,
  runsPart,
  unseenPart,
  workPart,
} from "./plans.js";
import { workListView } from "./worklist.js";

/**
 * `report` comes from `linked`. `evidenceOf(site)` gives a site's evidence, a promise of that, or
 * nothing. `controls` go beside the title, and `actions` holds what the app adds to the parts.
 * An `earlier` view hands on its filters and its chosen site.
 */
export function lineReport(report, options) {
  const { controls, actions = {} } = options;
  const list = workListView(report, { ...options, actions });
  const condition = conditionPart(report, options.earlier?.condition);
  const [tally, top, above, below] = [h("span.quiet"), h("div"), h("div"), h("div")];
  const contents = h("div.contents", { role: "navigation", "aria-label": "Parts of the report" });

  /** Draw what a verdict can change, but for the work list, which keeps its order and its place. */
  function redraw() {
    const { sites, tables } = report;
    const context = { report, actions, reveal: list.reveal };
    const counts = `${counted(tables.runs.length, "run")}, ${counted(sites.length, "site")}`;
    fill(tally, `${counts}, as of ${report.today}`);
    fill(top, headline(report, list.pick));
    fill(above, changesPart(context));
    const plans = [forecastPart, grindingPart, workPart, assetsPart].map((part) => part(context));
    fill(below, plans, condition, unseenPart(context), runsPart(context));
    const parts = [...above.children, list.node, ...below.children];
    const link = (part) => button(part.ariaLabel, () => part.scrollIntoView(), { class: "link" });
    fill(contents, parts.map(link));
  }

  redraw();
  const name = report.lines.map((line) => line.name).join(", ");
  const title = h("header.title", h("h1", name), tally, h("div.controls", controls));
  const node = h("div.line", title, contents, top, above, list.node, below, list.sheets);
  return { node, list, condition, redraw };
}
