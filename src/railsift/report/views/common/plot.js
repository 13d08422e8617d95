// A plot that stretches with its box, on screen and on paper: SVG for the marks, HTML for the text.

import { h, svg } from "./dom.js";
import { number } from "./format.js";

const SIDE = 1000;

/** `x` and `y` are ranges. `X` and `Y` take values to the SVG's coordinates. */
export function plot({ title, x, y, height, log = false, yTicks }) {
  const warp = log ? Math.log10 : (value) => value;
  const X = (value) => (SIDE * (value - x[0])) / (x[1] - x[0]);
  const Y = (value) => (SIDE * (warp(y[1]) - warp(value))) / (warp(y[1]) - warp(y[0]));
  const stretched = { viewBox: `0 0 ${SIDE} ${SIDE}`, preserveAspectRatio: "none" };
  const marks = svg("svg", { ...stretched, role: "img", "aria-label": title });
  const ticks = yTicks ?? (log ? decades(y) : labelledTicks(y, Math.max(height / 26, 2.5)));
  const labels = ticks.map(([value, text]) =>
    h("span.y", { style: { top: `${Y(value) / 10}%` } }, text),
  );
  const area = h("div.area", { style: { height: `${height}px` } }, marks, labels);
  const at = (position, value) => `${X(position).toFixed(2)},${Y(value).toFixed(1)}`;
  const path = (kind, d) => marks.appendChild(svg("path", { class: kind, d }));
  const levels = (kind, values) => path(kind, values.map((v) => `M0,${Y(v)}H${SIDE}`).join(""));
  const clipped = (position) => Math.min(Math.max(X(position), -10), SIDE + 10);
  const box = ([a, b, low, high]) => {
    const [top, bottom] = low == null ? [0, SIDE] : [Y(high), Y(low)];
    if (b < x[0] || a > x[1]) return "";
    return `M${clipped(a)},${top}H${clipped(b)}V${bottom}H${clipped(a)}Z`;
  };
  /**
   * Boxes between pairs of positions, of full height unless a low and a high value follow the pair.
   * The outline keeps a short one visible.
   */
  const spans = (kind, pairs) => path(kind, pairs.map(box).join(""));
  levels(
    "grid",
    ticks.map(([value]) => value),
  );
  return {
    node: h("figure", h("figcaption", title), area),
    area,
    levels,
    line: (kind, points) => path(kind, points.map((p, n) => (n ? "L" : "M") + at(...p)).join("")),
    dots: (kind, points) => path(`dots ${kind}`, points.map((p) => `M${at(...p)}h0`).join("")),
    /** Each is two points. */
    strokes: (kind, pairs) =>
      path(kind, pairs.map(([a, b]) => `M${at(...a)}L${at(...b)}`).join("")),
    spans,
    /** Hatched spans lie on a layer of their own, so that stretching does not bend the hatching. */
    hatch(kind, pairs) {
      const boxes = spans("", pairs);
      if (boxes.getAttribute("d")) area.append(svg("svg", { ...stretched, class: kind }, boxes));
    },
    outline(kind, outline) {
      const pieces = piecesOf(outline, x);
      // Columns wide enough to see are drawn as steps, since a slope would invent values.
      const coarse = outline.high && X(x[0] + Math.abs(outline.step_m)) > 3;
      const sides = coarse ? [-outline.step_m / 2, outline.step_m / 2] : [0];
      const edge = (piece, side) =>
        piece.flatMap((column) => sides.map((by) => at(column[0] + by, column[side])));
      const wide =
        outline.high || pieces.some((piece) => piece.some(([, low, high]) => low !== high));
      const drawn = (piece) =>
        wide
          ? `M${edge(piece, 2).join("L")}L${edge(piece, 1).reverse().join("L")}Z`
          : `M${edge(piece, 1).join("L")}h0`;
      path(`${kind} ${wide ? "envelope" : "line"}`, pieces.map(drawn).join(""));
    },
  };
}

/** The outline's unbroken runs of [position, low, high] in a range, merged to a column a pixel. */
export function piecesOf(outline, x) {
  const ends = x.map((position) => (position - outline.start_m) / outline.step_m);
  const first = Math.max(Math.floor(Math.min(...ends)), 0);
  const stop = Math.min(Math.ceil(Math.max(...ends)) + 1, outline.low.length);
  const stride = Math.max(Math.floor((stop - first) / (1.2 * SIDE)), 1);
  const pieces = [[]];
  for (let i = first; i < stop; i += stride) {
    const [low] = extent([outline.low.subarray(i, i + stride)]);
    const [, high] = extent([(outline.high ?? outline.low).subarray(i, i + stride)]);
    if (low <= high)
      pieces.at(-1).push([outline.start_m + (i + (stride - 1) / 2) * outline.step_m, low, high]);
    else pieces.push([]);
  }
  return pieces.filter((piece) => piece.length);
}

/** The least and the greatest of the numbers in some lists; NaN is skipped. */
export function extent(lists) {
  let [low, high] = [Infinity, -Infinity];
  for (const list of lists) {
    for (const value of list) {
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return [low, high];
}

export function padded([low, high], least = 1e-3) {
  if (!(low <= high)) return [0, 1];
  const margin = Math.max(0.08 * (high - low), least);
  return [low - margin, high + margin];
}

/** One range for several outlines, so that their sizes compare. */
export const rangeOf = (outlines, x, least) =>
  padded(
    extent(
      outlines.flatMap((outline) =>
        piecesOf(outline, x)
          .flat()
          .map((c) => c.slice(1)),
      ),
    ),
    least,
  );

export function labelledTicks([low, high], about) {
  const power = 10 ** Math.floor(Math.log10((high - low) / about));
  const misfit = (step) => Math.abs(Math.log((high - low) / step / about));
  const [step] = [1, 2, 5, 10].map((n) => n * power).sort((a, b) => misfit(a) - misfit(b));
  const decimals = Math.max(-Math.floor(Math.log10(step) + 1e-9), 0);
  const first = Math.ceil(low / step);
  const values = Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, n) => (first + n) * step,
  );
  if (values.length < 2) return labelledTicks([low, high], 1.3 * about);
  return values.map((value) => [value, number(value, decimals)]);
}

function decades([low, high]) {
  const [first, last] = [Math.ceil(Math.log10(low)), Math.floor(Math.log10(high))];
  const powers = Array.from({ length: last - first + 1 }, (_, n) => first + n);
  const kept = powers.filter((_, n) => n % Math.ceil(powers.length / 4) === 0);
  return kept.map((power) => [
    10 ** power,
    power > 4 ? `1e${power}` : number(10 ** power, Math.max(-power, 0)),
  ]);
}

/** The axis under one plot or a stack of them. */
export function axis(title, x, ticks = labelledTicks(x, 7)) {
  const left = (value) => `${(100 * (value - x[0])) / (x[1] - x[0])}%`;
  const labels = ticks.map(([value, text]) => h("span", { style: { left: left(value) } }, text));
  return h("div.axis", h("div", labels), title);
}

export function trackAxis(x) {
  const long = x[1] - x[0] > 3000;
  return long
    ? axis(
        "Position (km)",
        x.map((metres) => metres / 1000),
      )
    : axis("Position (m)", x);
}

/** Pairs of a class and what it stands for. */
export const legend = (pairs) =>
  h(
    "p.legend",
    pairs.map(([kind, text]) => h("span", h(`i.${kind}`), text)),
  );
