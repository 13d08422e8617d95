// Every section of every rail: the map of roughness, one section's figures, and the grinding plan.

import { button, facts, field, fill, h, select } from "./common/dom.js";
import { joined, number, railName } from "./common/format.js";
import { grindingPlan } from "./grinding.js";
import { legend, plot, rangeOf, trackAxis } from "./common/plot.js";
import { mapKey, roughnessMap, spectrumPlot } from "./roughness.js";
import { zoomer } from "./zoom.js";

const SIDES = ["left", "right", "unknown"];
const FEWEST_COLUMNS = 5;

const railLabel = ({ rail }) => (SIDES.includes(rail) ? railName(rail) : rail);

export function conditionView({ condition, grinding, unseen }) {
  const { start_m, section_m, column_m, columns, rails, figures } = condition;
  const whole = [start_m, start_m + columns * column_m];
  const bands = condition.wavelengths_m.length;
  const [stack, panel] = [h("div.track"), h("aside.evidence", { "aria-label": "Section" })];
  const columnAt = (position) =>
    Math.min(Math.max(Math.floor((position - start_m) / column_m), 0), columns - 1);
  let rail = rails[condition.roughest_rail];
  let [column, maps] = [rail.roughest, []];

  const zoom = zoomer(stack, whole, {
    shortest: FEWEST_COLUMNS * column_m,
    changed: draw,
    clicked: (position, _, area) =>
      choose(rails[maps.findIndex((map) => map.area === area)] ?? rail, columnAt(position)),
  });
  const offered = figures.map((figure) => [figure.column, figure.title]);
  const usual = ["level_1_3m_mm", "q_high_kn", "assessed_m"].find((name) => name in rail.figures);
  const chooser = select(offered, usual, { onchange: draw });

  function draw() {
    const x = zoom.range();
    const picked = [[start_m + column * column_m, start_m + (column + 1) * column_m]];
    maps = (bands ? rails : []).map((own) => {
      const title = `${joined("Roughness", railLabel(own))}: wavelength (mm)`;
      const view = roughnessMap(condition, own, { title, x });
      view.hatch("gap", unseen[rails.indexOf(own)].spans_m);
      if (own === rail) view.spans("picked", picked);
      return view;
    });
    const { column: name, title, unit } = figures[chooser.selectedIndex];
    const outlines = rails.map(({ figures: { [name]: low } }) => ({
      start_m: start_m + column_m / 2,
      step_m: column_m,
      low,
      high: low,
    }));
    const strip = plot({ title: unit ? `${title} (${unit})` : title, x, y: rangeOf(outlines, x), height: 90 });
    strip.spans("chosen", picked);
    outlines.forEach((outline, n) => strip.outline(`rail-${n % 4}`, outline));
    fill(stack, maps.map((map) => map.node), strip.node, trackAxis(x));
  }

  function choose(chosenRail, chosenColumn) {
    [rail, column] = [chosenRail, chosenColumn];
    const from = start_m + column * column_m + (rail.within?.[column] ?? 0) * section_m;
    const levels = rail.levels_db.subarray(column * bands, (column + 1) * bands);
    const step = (label, name, by) =>
      button(
        label,
        () => {
          choose(rail, columnAt(from + by * column_m));
          panel.querySelector(`[aria-label="${name}"]`).focus();
        },
        { "aria-label": name },
      );
    const shown = ({ column: name, title, unit, decimals }) => {
      const value = number(rail.figures[name][column], decimals);
      return [title, value ? `${value} ${unit}` : "not measured"];
    };
    fill(
      panel,
      h(
        "header",
        h("h3", joined(`${number(from)} to ${number(from + section_m)} m`, railLabel(rail))),
        h("div.controls", step("←", "Previous section", -1), step("→", "Next section", 1)),
      ),
      rail.within && h("p.quiet", `The roughest in ${number(column_m)} m; sections.csv has all.`),
      levels.some(Number.isFinite)
        ? spectrumPlot(condition, levels)
        : h("p.empty", "The roughness was not measured here."),
      facts(figures.map(shown)),
    );
    draw();
  }

  function showStretch(stretch) {
    const margin = stretch.end_m - stretch.start_m + 4 * column_m;
    zoom.show(stretch.start_m - margin, stretch.end_m + margin);
    const own = rails.find((each) => each.rail === stretch.rail) ?? rail;
    choose(own, columnAt((stretch.start_m + stretch.end_m) / 2));
    stack.scrollIntoView({ block: "nearest" });
  }

  choose(rail, column);
  const controls = h(
    "div.controls",
    h("span.quiet", "Drag to zoom; click to choose a section."),
    button("Whole run", () => zoom.show(...whole)),
  );
  const under = h(
    "header",
    rails.length > 1 && legend(rails.map((own, n) => [`rail-${n % 4}`, railLabel(own)])),
    h("div.controls", field("Figure along the track", chooser)),
  );
  const shortest = bands > 0 && number(1000 * condition.wavelengths_m.at(-1));
  const reach = shortest
    ? `Uncertain levels are left out, which on this run includes all under ${shortest} mm. ` +
      "The levels are checked on simulation only, and comply with no standard."
    : "This run gives no roughness. The findings below say why.";
  return h(
    "section.condition",
    h("header", h("h2", "Condition of the rails"), bands > 0 && mapKey(condition), controls),
    h("div.beside", h("div", stack, under, h("p.quiet", reach)), panel),
    (bands > 0 || grinding.length > 0) && grindingPlan(grinding, showStretch),
  );
}
