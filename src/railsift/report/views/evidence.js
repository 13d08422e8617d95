// One event: what it is, why it was raised and graded, and the signal that shows it.

import { badge, facts, h } from "./dom.js";
import { figure, joined, number, railName, unitName } from "./format.js";
import { endOf } from "./marks.js";
import { extent, plot, rangeOf, trackAxis } from "./plot.js";
import { spectrogram } from "./spectrogram.js";

export const peakOf = (event) => `${event.peak_at_least ? "≥ " : ""}${number(event.peak, 1)}`;

export function eventFacts(event, result, ...actions) {
  const unit = unitName(event.unit);
  const sure = event.kind !== "unknown" && event.kind_confidence;
  return [
    h(
      "header",
      h("h3", joined(`${number(event.position_m, 1)} m`, railName(event.rail))),
      badge(event.severity),
      h("div.controls", actions),
    ),
    facts([
      ["Kind", sure ? `${event.kind} (${number(100 * event.kind_confidence)}%)` : event.kind],
      ["Peak", `${peakOf(event)} ${unit}`],
      ["Total force", event.force_kn && `${number(event.force_kn)} kN`],
      ["Extent", `${figure(event.extent_m)} m`],
      ["Speed", event.speed_kmh && `${number(event.speed_kmh)} km/h`],
      ["Seen by", event.channels],
      ["Could not see", event.blind_channels],
    ]),
    h("p.why", whyRaised(event, result, unit), " ", whyGraded(event, result, unit)),
  ];
}

function whyRaised(event, result, unit) {
  const [score, threshold] = [figure(event.score), figure(event.threshold)];
  const under = `Its score of ${score} is under the threshold of ${threshold}, but`;
  return {
    score: `Raised because its score of ${score} passes the threshold of ${threshold}.`,
    limit: `${under} it passes the absolute limit.`,
    size: `${under} its peak passes ${figure(result.huge_peak)} ${unit}, far beyond healthy track.`,
    roughness:
      `Raised because waves of ${number(1000 * event.wavelength_m)} mm stand ` +
      `${number(event.level_db)} dB above the usual level at this speed.`,
    series: event.wavelength_m
      ? `Raised because blows came about every ${number(event.wavelength_m, 1)} m and then ` +
        "stopped, which a wheel flat's would not."
      : "Raised because impacts lie too close together here to be listed one by one.",
    load:
      `Raised because the wheel's load ${event.kind === "unloading" ? "fell" : "rose"} far from ` +
      `its static load over ${figure(event.extent_m)} m.`,
  }[event.raised_by];
}

function whyGraded(event, { summary, severities }, unit) {
  const limits = summary.settings.severity;
  if (event.severity === severities[0])
    return "It reaches no severity limit, so it is off the work list.";
  if (event.severity_from === "clipping") return "The sensor clipped, so its true size is unknown.";
  const [name, value, suffix] = {
    force_kn: ["total force", event.force_kn, " kN"],
    load_ratio: ["ratio to the static load", event.load_ratio, ""],
    unloading: ["unloading", event.unloading, ""],
    acceleration_mps2: ["acceleration", event.peak, ` ${unit}`],
  }[event.severity_from];
  const limit = limits[event.severity_from][event.severity];
  const scaled =
    value < limit && limits.line_speed_kmh
      ? ` before scaling to ${limits.line_speed_kmh} km/h`
      : "";
  return `Its ${name}, ${figure(value)}${suffix}${scaled}, reaches the ${event.severity} limit of ${limit}${suffix}.`;
}

/** `excerpt` has an outline for each of some channels, by number. All share one scale. */
export function eventTraces(event, excerpt, { summary, gaps }) {
  const wheels = Object.entries(excerpt).map(([n, outline]) => ({
    ...summary.channels[n],
    outline,
  }));
  const saw = ({ name }) => `, ${event.channels}, `.includes(`, ${name}, `);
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
        height: wheels.length > 2 ? 56 : wheels.length > 1 ? 100 : 170,
      });
      view.spans("chosen", [[event.position_m, endOf(event)]]);
      view.unseen(
        gaps.filter((gap) => gap.channel === wheel.name).map((gap) => [gap.start_m, gap.end_m]),
      );
      view.outline(saw(wheel) ? "signal" : "other", wheel.outline);
      return view.node;
    });
  return h("div.traces", traces, spectrogram(clearest.outline, x, clearest.name), trackAxis(x));
}
