// One event: what it is, why it was raised and graded, and the signal that shows it.

import { badge, facts, h } from "./common/dom.js";
import { figure, joined, number, placeOf, railName, unitName } from "./common/format.js";
import { extent, plot, rangeOf, trackAxis } from "./common/plot.js";
import { spectrogram } from "./spectrogram.js";
import { straightedgePlot } from "./straightedge.js";

const boundIf = (isBound) => (isBound ? "≥ " : "");

export const peakOf = (event) => `${boundIf(event.peak_at_least)}${number(event.peak, 1)}`;

export function eventFacts(event, ...actions) {
  const unit = unitName(event.unit);
  const sure = event.kind !== "unknown" && event.kind_confidence;
  const dip = event.dip_mrad && `${boundIf(event.depth_at_least)}${number(event.dip_mrad, 1)} mrad`;
  const force = event.force_kn && `${boundIf(event.peak_at_least)}${number(event.force_kn)} kN`;
  return [
    h(
      "header",
      h("h3", joined(placeOf(event), railName(event.rail))),
      badge(event.severity),
      h("div.controls", actions),
    ),
    facts([
      ["Kind", sure ? `${event.kind} (${number(100 * event.kind_confidence)}%)` : event.kind],
      ["Depth", event.depth_text && `${event.depth_text} mm`],
      ["Dip angle", dip],
      ["Peak", `${peakOf(event)} ${unit}`],
      ["Total force", force],
      ["Extent", `${figure(event.extent_m)} m`],
      ["Speed", event.speed_kmh && `${number(event.speed_kmh)} km/h`],
      ["Seen by", event.channels],
      ["Could not see", event.blind_channels],
    ]),
    h("p.why", event.why),
  ];
}

/** `excerpt` has an outline for each of some channels, by number. All share one scale. */
export function eventTraces(event, excerpt, { summary, gaps, shapes }) {
  const wheels = Object.entries(excerpt).map(([n, outline]) => ({
    ...summary.channels[n],
    outline,
  }));
  const saw = ({ name }) => event.seen_by.includes(name);
  const swing = ({ outline }) => extent([outline.low]).reduce((low, high) => high - low);
  const [clearest] = wheels.toSorted((a, b) => saw(b) - saw(a) || swing(b) - swing(a));
  const { start_m, step_m, low } = clearest.outline;
  const x = extent([[start_m, start_m + (low.length - 1) * step_m]]);
  const y = rangeOf(
    wheels.map(({ outline }) => outline),
    x,
  );
  const traces = wheels
    .toSorted((a, b) => saw(b) - saw(a))
    .map((wheel) => {
      const title = `${joined(wheel.name, railName(wheel.rail))} (${unitName(summary.unit)})`;
      const view = plot({
        title,
        x,
        y,
        height: wheels.length > 2 ? 56 : wheels.length > 1 ? 80 : 120,
      });
      view.spans("chosen", [[event.position_m, event.end_m]]);
      view.hatch(
        "gap",
        gaps.filter((gap) => gap.channel === wheel.name).map((gap) => [gap.start_m, gap.end_m]),
      );
      view.outline(saw(wheel) ? "signal" : "other", wheel.outline);
      return view.node;
    });
  const shape = shapes?.[event.id];
  return h(
    "div",
    shape && straightedgePlot(shape),
    h("div.traces", traces, spectrogram(clearest.outline, x, clearest.name), trackAxis(x)),
  );
}
