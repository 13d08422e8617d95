// The run along the track: defects, each wheel's envelope, speed, and the score with its threshold.

import { fill, h, latest, problem } from "./common/dom.js";
import { figure, joined, railName, unitName } from "./common/format.js";
import { marksPlot } from "./marks.js";
import { extent, legend, padded, piecesOf, plot, rangeOf, trackAxis } from "./common/plot.js";
import { zoomer } from "./zoom.js";

const FEWEST_COLUMNS = 20;
const DOTS_UNDER = 160;

/** `detail(range)`, where given, fetches finer outlines than the result holds. */
export function stripsView(result, { detail, onchoose }) {
  const { summary, gaps, severities } = result;
  const whole = [summary.start_m, summary.end_m].sort((a, b) => a - b);
  const rails = [...new Set(summary.channels.map((channel) => channel.rail))].sort();
  const [stack, status] = [h("div.stack"), h("div")];
  const fetched = detail && latest(detail);
  let [shown, chosen, marks] = [result.outlines, null, null];

  const zoom = zoomer(stack, whole, {
    shortest: detail ? 0.25 : FEWEST_COLUMNS * Math.abs(shown.score.step_m),
    changed: refresh,
    clicked(...place) {
      const event = marks.nearest(...place);
      if (event) onchoose(event);
    },
  });

  async function refresh(x) {
    if (!fetched) return draw();
    try {
      shown = await fetched(x);
      fill(status);
    } catch (error) {
      shown = result.outlines;
      fill(status, problem(error));
    }
    draw();
  }

  function draw() {
    const x = zoom.range();
    const y = rangeOf(shown.channels, x);
    const { events: items, unseen, doubted } = result;
    marks = marksPlot({ title: "Defects", x, items, rails, severities, chosen, unseen, doubted });
    const wheels = summary.channels.map(({ name, rail }, n) => {
      const outline = shown.channels[n];
      const grain = outline.high
        ? `: lowest and highest in each ${figure(Math.abs(outline.step_m))} m`
        : "";
      const title = `${joined(name, railName(rail))} (${unitName(summary.unit)})${detail || n ? "" : grain}`;
      const view = plot({ title, x, y, height: summary.channels.length > 2 ? 58 : 92 });
      if (chosen) view.spans("chosen", [[chosen.position_m, chosen.end_m]]);
      view.outline("signal", outline);
      if (!outline.high && outline.low.length < DOTS_UNDER)
        view.dots("signal", piecesOf(outline, x).flat());
      view.hatch(
        "doubted",
        doubted.filter((part) => part.channel === name).flatMap((part) => part.spans_m),
      );
      view.hatch(
        "gap",
        gaps.filter((gap) => gap.channel === name).map((gap) => [gap.start_m, gap.end_m]),
      );
      return view.node;
    });
    const [speed, score] = [
      speedPlot(shown.speed_kmh, x),
      scorePlot(shown.score, x, result.summary.threshold),
    ];
    fill(stack, marks.node, wheels, speed, score, trackAxis(x));
  }

  draw();
  if (fetched) refresh(whole);
  const key = legend([
    ...severities.toReversed().map((s) => [s, s]),
    ["gap", "not assessed"],
    ...(result.doubted.length ? [["doubted", "in doubt: wheel or rail"]] : []),
  ]);
  return {
    node: h(
      "section.run",
      h("header", h("h2", "Along the track"), key, zoom.controls),
      status,
      stack,
    ),
    show(event) {
      chosen = event;
      if (event) zoom.follow(event.position_m, event.end_m);
      draw();
    },
    zoomTo(event) {
      zoom.show(event.position_m - 20, event.end_m + 20);
      this.node.scrollIntoView();
    },
  };
}

function speedPlot(outline, x) {
  if (outline.low.every(Number.isNaN)) return null;
  const view = plot({ title: "Speed (km/h)", x, y: rangeOf([outline], x, 2), height: 46 });
  view.outline("speed", outline);
  return view.node;
}

function scorePlot(outline, x, threshold) {
  const tops = piecesOf(outline, x)
    .flat()
    .map(([position, , high]) => [position, high]);
  const [low, high] = extent([tops.map(([, score]) => score), [threshold]]);
  const log = threshold > 0 && high > 8 * threshold;
  const y = log ? [Math.max(low, threshold / 30) / 1.5, high * 1.5] : padded([low, high]);
  const title = `Score (no unit${log ? ", log scale" : ""}); dashed, the threshold of ${figure(threshold)}`;
  const view = plot({ title, x, y, height: 70, log });
  view.strokes(
    "score",
    tops.map(([at, score]) => [
      [at, y[0]],
      [at, Math.max(score, y[0])],
    ]),
  );
  view.levels("threshold", [threshold]);
  return view.node;
}
