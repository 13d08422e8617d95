// A line laid straight in its own kilometres, so that each mark lies at its site's address.

import { fill, h } from "../common/dom.js";
import { marksPlot } from "../marks.js";
import { axis, extent, legend } from "../common/plot.js";
import { zoomer } from "../zoom.js";
import { ownRows } from "./rows.js";

/** A row's ends in metres of chainage, the lower first. */
export const spanOf = (row) => [1000 * row.from_km, 1000 * row.to_km];

export const kmAxis = (x) =>
  axis(
    "Line position (km)",
    x.map((metres) => metres / 1000),
  );

export function diagramView(line, { lines, severities, tables }, onchoose) {
  const [stack, sites] = [h("div.stack"), [...line.sites.values()]];
  const gaps = ownRows(tables.unseen ?? [], line);
  const named = [...new Set([...sites, ...gaps].map((row) => row.rail))].sort();
  const rails = named.length ? named : ["unknown"];
  const unseen = rails.map((rail) => ({
    rail,
    spans_m: gaps.filter((gap) => gap.rail === rail).map(spanOf),
  }));
  const whole = line.runs.length ? extent([...line.runs, ...sites].map(spanOf)) : [0, 1000];
  let [listed, chosen, marks] = [[], null, null];

  const markOf = (site) => ({
    site,
    rail: site.rail,
    severity: site.closed ? "closed" : site.severity,
    position_m: 1000 * site.from_km,
    end_m: 1000 * site.to_km,
  });

  function draw() {
    const [x, items] = [zoom.range(), listed.map(markOf)];
    marks = marksPlot({
      title: "",
      x,
      items,
      rails,
      severities,
      chosen: chosen && markOf(chosen),
      unseen,
      laneHeight: 26,
    });
    marks.area.firstChild.ariaLabel = `Sites of ${line.name}, by rail`;
    const rings = items
      .filter((item) => item.severity === "closed")
      .map((item) => [
        (item.position_m + item.end_m) / 2,
        rails.length - 0.5 - rails.indexOf(item.rail),
      ]);
    marks.dots("closed", rings);
    marks.dots("hollow", rings);
    fill(stack, marks.node, kmAxis(x));
  }

  function clicked(...place) {
    const item = marks.nearest(...place);
    if (item) onchoose(item.site);
  }

  const zoom = zoomer(stack, whole, { shortest: 20, changed: draw, clicked });
  const key = legend([
    ...severities.toReversed().map((severity) => [severity, severity]),
    ["closed", "closed"],
    ["gap", "not seen lately"],
  ]);
  return {
    node: h(
      "div.diagram",
      h("header", lines.length > 1 && h("h3", line.name), key, zoom.controls),
      stack,
    ),
    show(rows, site) {
      const moved = site !== chosen;
      [listed, chosen] = [ownRows(rows, line), site?.owner === line ? site : null];
      if (chosen && moved) zoom.follow(...spanOf(chosen));
      draw();
    },
  };
}
