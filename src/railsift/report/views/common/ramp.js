// Colours for maps of levels.

import { h } from "./dom.js";

// Pale and cool where all is well, then ever darker, so that it also reads in grey.
export const LEVEL_RAMP = [
  [226, 239, 248],
  [250, 248, 235],
  [253, 224, 160],
  [246, 163, 84],
  [213, 80, 40],
  [122, 12, 61],
];

/** The red, green, blue and alpha at a share from 0 to 1 along a list of colours. */
export function rampColour(ramp, share) {
  const place = Math.min(Math.max(share, 0), 1) * (ramp.length - 1);
  const below = Math.min(Math.floor(place), ramp.length - 2);
  return [
    ...ramp[below].map((from, n) => from + (place - below) * (ramp[below + 1][n] - from)),
    255,
  ];
}

/** The key to a map, with the texts at its two ends. */
export function rampKey(ramp, low, high) {
  const background = `linear-gradient(90deg, ${ramp.map((rgb) => `rgb(${rgb})`)})`;
  return h(
    "p.legend",
    h("span", `${low} `, h("i.ramp", { style: { background } }), high),
    h("span", h("i.blind"), "not measured"),
  );
}
