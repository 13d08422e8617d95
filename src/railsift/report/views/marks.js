// Defects as marks on a lane for each rail. Height says the severity as well as colour does.

import { plot } from "./common/plot.js";

/**
 * Each item has `rail`, `severity`, `position_m` and `end_m`.
 * Each of `unseen` and of `doubted` has a `rail`, and the `spans_m` to hatch on its lane.
 */
export function marksPlot({
  title,
  x,
  items,
  rails,
  severities,
  chosen,
  unseen = [],
  doubted = [],
  laneHeight = 22,
}) {
  const lane = (item) => rails.length - 1 - rails.indexOf(item.rail);
  const yTicks = rails.map((rail) => [lane({ rail }) + 0.5, rail === "unknown" ? "" : rail]);
  const view = plot({
    title,
    x,
    y: [0, rails.length],
    height: 8 + laneHeight * rails.length,
    yTicks,
  });
  const seen = items.filter((item) => item.end_m >= x[0] && item.position_m <= x[1]);
  const stroke = (item, half) =>
    [-half, half].map((dy) => [item.position_m, lane(item) + 0.5 + dy]);
  const bar = (item) =>
    [Math.max(item.position_m, x[0]), Math.min(item.end_m, x[1])].map((end) => [
      end,
      lane(item) + 0.5,
    ]);
  if (chosen) view.spans("chosen", [[chosen.position_m, chosen.end_m]]);
  severities.forEach((severity, level) => {
    const own = seen.filter((item) => item.severity === severity);
    const bars = own.filter((item) => item.end_m > item.position_m).map(bar);
    view.strokes(`mark ${severity}`, [
      ...own.map((item) => stroke(item, 0.14 + 0.1 * level)),
      ...bars,
    ]);
  });
  const boxes = (part) => part.spans_m.map((span) => [...span, lane(part), lane(part) + 1]);
  view.hatch("doubted", doubted.flatMap(boxes));
  view.hatch("gap", unseen.flatMap(boxes));

  /** The item within a few pixels of a click; of several, the nearest, on the lane if one was hit. */
  view.nearest = (position, heightShare, area) => {
    const rail = area === view.area ? rails[Math.floor(heightShare * rails.length)] : null;
    const apart = (item) => Math.max(item.position_m - position, position - item.end_m, 0);
    const near = seen.filter(
      (item) => apart(item) < (x[1] - x[0]) / 120 && (!rail || item.rail === rail),
    );
    return near.sort((a, b) => apart(a) - apart(b))[0];
  };
  return view;
}
