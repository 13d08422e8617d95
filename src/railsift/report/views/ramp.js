// Colours for maps of levels.

/** The red, green, blue and alpha at a share from 0 to 1 along a list of colours. */
export function rampColour(ramp, share) {
  const place = Math.min(Math.max(share, 0), 1) * (ramp.length - 1);
  const below = Math.min(Math.floor(place), ramp.length - 2);
  return [
    ...ramp[below].map((from, n) => from + (place - below) * (ramp[below + 1][n] - from)),
    255,
  ];
}
