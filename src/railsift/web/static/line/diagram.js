// The line laid straight: its sites by rail, and the span of each run.

import { fill, h } from "../views/dom.js";
import { marksPlot } from "../views/marks.js";
import { axis, extent, legend, plot } from "../views/plot.js";
import { zoomer } from "../views/zoom.js";

const SHOWN_RUNS = 6;

/** It is drawn in the line's own kilometres, so each mark lies at its site's address. */
export function diagramView({ sites, runs, severities }, onchoose) {
  const stack = h("div.stack");
  const marked = new Map(
    sites.map((site) => [
      site,
      { ...site, site, position_m: 1000 * site.km, end_m: 1000 * site.km + site.length_m },
    ]),
  );
  const spans = runs.map((run) => [1000 * run.start_km, 1000 * run.end_km]);
  const whole = runs.length ? extent([...spans, sites.map((site) => 1000 * site.km)]) : [0, 1000];
  const rails = sites.length ? [...new Set(sites.map((site) => site.rail))].sort() : ["unknown"];
  let [listed, chosen, marks] = [[], null, null];

  function draw() {
    const x = zoom.range();
    const items = listed.map((site) => marked.get(site));
    marks = marksPlot({
      title: "Sites, by rail",
      x,
      items,
      rails,
      severities,
      chosen: marked.get(chosen),
      laneHeight: 40,
    });
    const recent = runs.slice(-SHOWN_RUNS);
    const yTicks = recent.map((run, n) => [n + 0.5, `run ${run.run}`]);
    const title = "Where the latest runs began and ended; the track between may have gaps";
    const covered = plot({
      title,
      x,
      y: [0, Math.max(recent.length, 1)],
      height: 4 + 14 * recent.length,
      yTicks,
    });
    covered.strokes(
      "mark other",
      spans
        .slice(-SHOWN_RUNS)
        .map((span, n) => span.map((end) => [Math.min(Math.max(end, x[0]), x[1]), n + 0.5])),
    );
    fill(
      stack,
      marks.node,
      covered.node,
      axis(
        "Line position (km)",
        x.map((metres) => metres / 1000),
      ),
    );
  }

  function clicked(...place) {
    const item = marks.nearest(...place);
    if (item) onchoose(item.site);
  }
  const zoom = zoomer(stack, whole, { shortest: 20, changed: draw, clicked });
  const key = legend(severities.toReversed().map((severity) => [severity, severity]));
  return {
    node: h("section", h("header", h("h2", "Line diagram"), zoom.controls), stack, key),
    show(rows, site) {
      [listed, chosen] = [rows, site];
      draw();
    },
  };
}
