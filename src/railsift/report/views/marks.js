// Defects as marks on a lane for each rail. Height says the severity as well as colour does.

import { plot } from "./plot.js";

const STRETCH_KINDS = ["corrugation", "repeating", "unloading", "overload"];

/**
 * Each item has `rail`, `severity` and `position_m`, and a stretch has `kind` and `extent_m`.
 * Each of `unseen` has a `rail`, and the `spans_m` to hatch on its lane.
 */
export function marksPlot({
  title,
  x,
  items,
  rails,
  severities,
  chosen,
  unseen = [],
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
  const seen = items.filter((item) => endOf(item) >= x[0] && item.position_m <= x[1]);
  const stroke = (item, half) =>
    [-half, half].map((dy) => [item.position_m, lane(item) + 0.5 + dy]);
  const bar = (item) =>
    [Math.max(item.position_m, x[0]), Math.min(endOf(item), x[1])].map((end) => [
      end,
      lane(item) + 0.5,
    ]);
  if (chosen) view.spans("chosen", [[chosen.position_m, endOf(chosen)]]);
  severities.forEach((severity, level) => {
    const own = seen.filter((item) => item.severity === severity);
    const bars = own.filter((item) => endOf(item) > item.position_m).map(bar);
    view.strokes(`mark ${severity}`, [
      ...own.map((item) => stroke(item, 0.14 + 0.1 * level)),
      ...bars,
    ]);
  });
  view.unseen(
    unseen.flatMap((own) => own.spans_m.map((span) => [...span, lane(own), lane(own) + 1])),
  );

  /** The item within a few pixels of a click; of several, the nearest, on the lane if one was hit. */
  view.nearest = (position, heightShare, area) => {
    const rail = area === view.area ? rails[Math.floor(heightShare * rails.length)] : null;
    const apart = (item) => Math.max(item.position_m - position, position - endOf(item), 0);
    const near = seen.filter(
      (item) => apart(item) < (x[1] - x[0]) / 120 && (!rail || item.rail === rail),
    );
    return near.sort((a, b) => apart(a) - apart(b))[0];
  };
  return view;
}

export const endOf = (item) =>
  item.position_m + (STRETCH_KINDS.includes(item.kind) ? item.extent_m : 0);
