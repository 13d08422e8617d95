// Where along an excerpt each wavelength is strong, computed here so that the page stays small.

import { h } from "./common/dom.js";
import { number } from "./common/format.js";
import { extent, plot } from "./common/plot.js";
import { rampColour } from "./common/ramp.js";

const [COLUMNS, ROWS] = [160, 56];
const LONGEST_M = 2;
const RANGE_DB = 36;
// From light to dark without a turn in lightness, so it reads in grey and to every eye.
const RAMP = [
  [255, 255, 255],
  [199, 227, 236],
  [94, 171, 200],
  [31, 96, 160],
  [24, 24, 72],
];

export function spectrogram(outline, x, name) {
  const stepM = Math.abs(outline.step_m);
  const y = [2.5 * stepM, LONGEST_M];
  const wavelengths = Array.from(
    { length: ROWS },
    (_, row) => y[1] * (y[0] / y[1]) ** ((row + 0.5) / ROWS),
  );
  const centres = Array.from({ length: COLUMNS }, (_, column) => {
    const position = x[0] + ((x[1] - x[0]) * (column + 0.5)) / COLUMNS;
    return Math.round((position - outline.start_m) / outline.step_m);
  });
  const levels = wavelengths.map((wavelength) =>
    levelsDb(outline.low, centres, wavelength / stepM),
  );
  const [, top] = extent(levels);
  const image = new ImageData(COLUMNS, ROWS);
  levels.flat().forEach((level, n) => image.data.set(colour(1 + (level - top) / RANGE_DB), 4 * n));
  const canvas = h("canvas", { width: COLUMNS, height: ROWS });
  canvas.getContext("2d").putImageData(image, 0, 0);

  const ticks = [0.01, 0.03, 0.1, 0.3, 1].filter((wavelength) => wavelength > y[0]);
  const title = `Spectrogram of ${name}: wavelength (mm); white to dark is ${RANGE_DB} dB`;
  const view = plot({
    title,
    x,
    y,
    height: 110,
    log: true,
    yTicks: ticks.map((m) => [m, number(1000 * m)]),
  });
  view.area.prepend(canvas);
  return view.node;
}

/** The amplitude of one wavelength, in samples, in a Hann window of four cycles at each centre. */
function levelsDb(values, centres, wavelength) {
  const half = Math.max(Math.round(2 * wavelength), 8);
  const taps = Array.from({ length: 2 * half + 1 }, (_, n) => {
    const [weight, phase] = [
      Math.sin((Math.PI * n) / (2 * half)) ** 2,
      (2 * Math.PI * n) / wavelength,
    ];
    return [weight * Math.cos(phase), weight * Math.sin(phase)];
  });
  const known = values.filter(Number.isFinite);
  const mean = known.reduce((sum, value) => sum + value, 0) / known.length;
  return centres.map((centre) => {
    if (!Number.isFinite(values[centre])) return NaN;
    let [real, imaginary] = [0, 0];
    for (let n = 0; n < taps.length; n++) {
      const value = values[centre - half + n] - mean || 0;
      real += value * taps[n][0];
      imaginary += value * taps[n][1];
    }
    return 20 * Math.log10(Math.hypot(real, imaginary) / half + 1e-12);
  });
}

const colour = (share) => (Number.isNaN(share) ? [170, 176, 186, 255] : rampColour(RAMP, share));
