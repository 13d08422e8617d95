// The rail's shape at a defect, as it would look under a straightedge of 1 m.

import { h } from "./common/dom.js";
import { number } from "./common/format.js";
import { axis, extent, legend, padded, plot } from "./common/plot.js";

/**
 * `outline` has heights in mm, measured from the chord between the two positions of `chord_m`.
 * `range_mm` is the lowest and the highest of them along that chord.
 */
export function straightedgePlot({ outline, chord_m, range_mm }, { height = 110 } = {}) {
  const x = [outline.start_m, outline.start_m + (outline.low.length - 1) * outline.step_m];
  const title = "The rail's height (mm), as far as the sensor's band shows it";
  const view = plot({ title, x, y: padded(extent([outline.low]), 0.02), height });
  view.spans("depth", [[...chord_m, ...range_mm]]);
  view.outline("height", outline);
  view.strokes("mark straightedge", [chord_m.map((position) => [position, 0])]);
  return h(
    "div.traces.shape",
    view.node,
    axis("", x, [...chord_m, (chord_m[0] + chord_m[1]) / 2].map((at) => [at, number(at, 1)])),
    legend([
      ["straightedge", "1 m straightedge"],
      ["depth", "depth: lowest to highest point"],
    ]),
  );
}
