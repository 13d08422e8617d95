// Condition along the line over time: a map for each rail, with a row for each run.

import { field, fill, h, select } from "../common/dom.js";
import { joined, number, railName } from "../common/format.js";
import { extent, plot } from "../common/plot.js";
import { LEVEL_RAMP, rampColour, rampKey } from "../common/ramp.js";
import { zoomer } from "../zoom.js";
import { kmAxis, spanOf } from "./diagram.js";
import { part } from "./rows.js";

const PIXELS = 1200;
const LABELLED_RUNS = 8;
// Each has a least range of colour, so that the noise of an even line is not painted as trouble.
const FIGURES = {
  depth_mm: { title: "Deepest metre", unit: "mm", decimals: 2, span: 1, fromZero: true },
  roughness_db: { title: "Roughness, 0.03 to 0.5 m", unit: "dB re 1 µm", decimals: 1, span: 12 },
  level_mm: { title: "Level, against 2 m", unit: "mm rms", decimals: 2, span: 0.5, fromZero: true },
  assessed: { title: "Share not assessed", unit: "", decimals: 2, span: 1, fromZero: true },
};

const valuesOf = (rail, name) =>
  name === "assessed" ? rail.assessed.map((share) => 1 - (share || 0)) : rail[name];

/** `earlier` is the part that this one replaces, whose choice of figure it keeps. */
export function conditionPart({ lines }, earlier) {
  const shown = lines.filter((line) => line.condition.rails.length);
  if (!shown.length) return part("Condition", null, null, h("p.none", "The line has no run yet."));
  const rails = shown.flatMap((line) => line.condition.rails);
  const rangeOf = (name) => extent(rails.map((rail) => valuesOf(rail, name)));
  const offered = Object.keys(FIGURES).filter((name) => Number.isFinite(rangeOf(name)[0]));
  const options = offered.map((name) => [name, FIGURES[name].title]);
  const chooser = select(options, earlier?.querySelector("select")?.value, { onchange: draw });
  const [key, views] = [h("div"), shown.map((line) => lineMaps(line, lines.length > 1))];

  function draw() {
    const figure = FIGURES[chooser.value];
    const [least, most] = rangeOf(chooser.value);
    const low = figure.fromZero ? 0 : least;
    const range = [low, Math.max(most, low + figure.span)];
    const [from, to] = range.map((end) => number(end, figure.decimals));
    fill(key, rampKey(LEVEL_RAMP, from, `${to} ${figure.unit}`));
    for (const view of views) view.show({ ...figure, name: chooser.value, range });
  }

  draw();
  const summary = offered.length > 1 ? "the newest run on top" : "these runs give no millimetres";
  const maps = views.map((view) => view.node);
  return part("Condition", summary, field("Figure", chooser), key, maps);
}

function lineMaps(line, isNamed) {
  const { runs, sections, rails } = line.condition;
  const [stack, reading] = [h("div.track"), h("p.quiet.reading", { role: "status" })];
  const byNumber = new Map(line.runs.map((run) => [run.run, run]));
  const labels = runs.map((run) => byNumber.get(run).date ?? `run ${run}`);
  const spans = sections.map(spanOf);
  let [figure, maps] = [null, []];

  function drawRail(rail, x) {
    const [image, values] = [new ImageData(PIXELS, runs.length), valuesOf(rail, figure.name)];
    const pixelAt = (metres) =>
      Math.min(Math.max(Math.round((PIXELS * (metres - x[0])) / (x[1] - x[0])), 0), PIXELS);
    const pixels = new Uint32Array(image.data.buffer);
    values.forEach((value, cell) => {
      if (Number.isNaN(value)) return;
      const share = (value - figure.range[0]) / (figure.range[1] - figure.range[0]);
      // The hatching shows through a section as far as it was not assessed.
      const cover = figure.name === "assessed" ? 1 : 0.25 + 0.75 * rail.assessed[cell];
      const rgba = Uint8Array.from(rampColour(LEVEL_RAMP, share).with(3, 255 * cover));
      const [colour] = new Uint32Array(rgba.buffer);
      const start = PIXELS * (runs.length - 1 - Math.floor(cell / spans.length));
      pixels.fill(colour, ...spans[cell % spans.length].map((end) => start + pixelAt(end)));
    });
    const canvas = h("canvas", { width: PIXELS, height: runs.length });
    canvas.getContext("2d").putImageData(image, 0, 0);
    const every = Math.ceil(runs.length / LABELLED_RUNS);
    const view = plot({
      title: joined(figure.title, railName(rail.rail)),
      x,
      y: [0, runs.length],
      height: 16 * Math.min(runs.length + 1, LABELLED_RUNS + 1),
      yTicks: labels
        .map((label, row) => [row + 0.5, label])
        .filter((_, row) => (runs.length - 1 - row) % every === 0),
    });
    view.area.classList.add("blind");
    view.area.prepend(canvas);
    return view;
  }

  function draw() {
    maps = rails.map((rail) => drawRail(rail, zoom.range()));
    fill(
      stack,
      maps.map((map) => map.node),
      kmAxis(zoom.range()),
    );
  }

  function clicked(position, heightShare, area) {
    const rail = rails[maps.findIndex((map) => map.area === area)];
    const column = spans.findIndex(([from, to]) => from <= position && position <= to);
    if (column < 0) return;
    const row = Math.min(Math.floor((1 - heightShare) * runs.length), runs.length - 1);
    const cell = row * spans.length + column;
    const value = number(valuesOf(rail, figure.name)[cell], figure.decimals);
    const [from, to] = spans[column].map((metres) => number(metres / 1000, 3));
    const where = joined(`km ${from} to ${to}`, railName(rail.rail), labels[row]);
    const assessed = `${number(100 * (rail.assessed[cell] || 0))}% assessed`;
    fill(reading, `${where}: ${value ? `${value} ${figure.unit}` : "not measured"}; ${assessed}.`);
  }

  const zoom = zoomer(stack, extent(spans), { shortest: 500, changed: draw, clicked });
  fill(zoom.controls.firstChild, "Drag to zoom; click to read a value.");
  const some =
    runs.length < line.runs.length &&
    h("span.quiet", `${number(runs.length)} of ${number(line.runs.length)} runs, evenly spread`);
  const header = h("header", isNamed && h("h3", line.name), some, reading, zoom.controls);
  return {
    node: h("div.diagram.runs", header, stack),
    show(chosen) {
      figure = chosen;
      fill(reading);
      draw();
    },
  };
}
