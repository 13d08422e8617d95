// A rail's roughness: a map by position and wavelength, and the spectrum of one section.

import { h } from "./common/dom.js";
import { number } from "./common/format.js";
import { axis, extent, legend, padded, plot } from "./common/plot.js";
import { LEVEL_RAMP, rampColour, rampKey } from "./common/ramp.js";

const PIXELS = 1200;
const LABELLED_M = [1, 0.5, 0.25, 0.125, 0.063, 0.0315, 0.016];

const inMillimetres = (metres) => number(1000 * metres, metres === 0.0315 ? 1 : 0);

/** The number and the label of each third octave that gets a tick. */
const bandTicks = (wavelengths_m) =>
  wavelengths_m.flatMap((metres, band) =>
    wavelengths_m.length < 6 || LABELLED_M.includes(metres) ? [[band, inMillimetres(metres)]] : [],
  );

/** Where a pixel spans several sections it shows the highest level, so that no peak is lost. */
export function roughnessMap(condition, rail, { title, x }) {
  const { start_m, column_m, columns, reference_db, excess_range_db: range } = condition;
  const bands = reference_db.length;
  const image = new ImageData(PIXELS, bands);
  const columnAt = (pixel) =>
    Math.floor((x[0] + ((x[1] - x[0]) * pixel) / PIXELS - start_m) / column_m);
  for (let pixel = 0; pixel < PIXELS; pixel++) {
    const first = Math.max(columnAt(pixel), 0);
    const stop = Math.min(Math.max(columnAt(pixel + 1), columnAt(pixel) + 1), columns);
    for (let band = 0; band < bands; band++) {
      let highest = -Infinity;
      for (let column = first; column < stop; column++)
        if (rail.levels_db[column * bands + band] > highest)
          highest = rail.levels_db[column * bands + band];
      const share = (highest - reference_db[band] - range[0]) / (range[1] - range[0]);
      if (highest > -Infinity) image.data.set(rampColour(LEVEL_RAMP, share), 4 * (band * PIXELS + pixel));
    }
  }
  const canvas = h("canvas", { width: PIXELS, height: bands });
  canvas.getContext("2d").putImageData(image, 0, 0);
  const yTicks = bandTicks(condition.wavelengths_m).map(([band, text]) => [-band, text]);
  const height = Math.max((condition.rails.length > 1 ? 9 : 13) * bands, 100);
  const view = plot({ title, x, y: [0.5 - bands, 0.5], height, yTicks });
  view.area.classList.add("blind");
  view.area.prepend(canvas);
  return view;
}

export const mapKey = ({ excess_range_db: [low, high] }) =>
  rampKey(LEVEL_RAMP, number(low), `+${number(high)} dB against the ISO 3095 curve`);

/** The line breaks at a third octave in which the sensor was blind. */
export function spectrumPlot({ wavelengths_m, reference_db }, levels_db) {
  const x = [-0.5, wavelengths_m.length - 0.5];
  const y = padded(extent([levels_db, reference_db]), 3);
  const view = plot({ title: "Third-octave level (dB re 1 µm)", x, y, height: 170 });
  const points = (levels) => Array.from(levels, (level, band) => [band, level]);
  view.line("threshold", points(reference_db));
  view.outline("signal", { start_m: 0, step_m: 1, low: levels_db });
  view.dots(
    "signal",
    points(levels_db).filter(([, level]) => !Number.isNaN(level)),
  );
  return h(
    "div.traces",
    view.node,
    axis("Wavelength (mm)", x, bandTicks(wavelengths_m)),
    legend([
      ["signal", "this section"],
      ["dashed", "ISO 3095 curve, for comparison only"],
    ]),
  );
}
