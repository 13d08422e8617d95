// The route in Web Mercator. It has a background only if the app was started with --tiles.

import { button, fill, h, svg } from "../common/dom.js";
import { number } from "../common/format.js";
import { extent, labelledTicks } from "../common/plot.js";

const [WIDTH, HEIGHT, TILE] = [340, 140, 256];
const DEEPEST = 18;
const EQUATOR_M = 40_075_017;

const hasPlace = (point) => point?.latitude != null;

/** From 0 to 1, eastward and southward. */
const projected = ({ longitude, latitude }) => [
  0.5 + longitude / 360,
  0.5 - Math.asinh(Math.tan((latitude * Math.PI) / 180)) / (2 * Math.PI),
];

/**
 * A line's `route` has points along the track that was run, without coordinates where none are
 * known. Lines without any have no map.
 */
export function mapView({ lines, severities }, tiles, onchoose) {
  const route = lines.flatMap((line) => [...line.route, null]);
  const located = route.filter(hasPlace);
  if (located.length < 2) return null;
  const points = located.map(projected);
  const bounds = [0, 1].map((way) => extent([points.map((point) => point[way])]));
  const fitting = Math.min(
    ...bounds.map(([low, high], way) => ([WIDTH, HEIGHT][way] - 40) / (high - low)),
  );
  const picture = svg("svg", {
    class: "map",
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    role: "img",
    "aria-label": "Route map",
  });
  let [listed, chosen, steps] = [[], null, 0];

  function draw() {
    const scale = Math.min(fitting * 2 ** steps, TILE * 2 ** DEEPEST);
    const known = hasPlace(chosen);
    const centre =
      steps && known ? projected(chosen) : bounds.map(([low, high]) => (low + high) / 2);
    const at = ([x, y]) => [
      WIDTH / 2 + scale * (x - centre[0]),
      HEIGHT / 2 + scale * (y - centre[1]),
    ];
    const placed = listed.filter(hasPlace).map((site) => ({ site, xy: at(projected(site)) }));
    const placesOf = (standing) =>
      placed
        .filter(({ site }) => (site.closed ? "closed" : site.severity) === standing)
        .map(({ xy }) => xy);
    const dots = (kind, own, size) =>
      svg("path", {
        class: `dots ${kind}`,
        style: { strokeWidth: size },
        d: own.map((xy) => `M${xy}h0`).join(""),
      });
    const leg = (point, n) =>
      hasPlace(point) ? `${hasPlace(route[n - 1]) ? "L" : "M"}${at(projected(point))}` : "";
    const metresAPixel = (EQUATOR_M * Math.cos((located[0].latitude * Math.PI) / 180)) / scale;
    const [, [barM]] = labelledTicks([0, 200 * metresAPixel], 4);
    fill(
      picture,
      tiles && background(tiles, scale, centre, at),
      svg("path", { class: "mark other", d: route.map(leg).join("") }),
      known && [
        dots("ring", [at(projected(chosen))], 24),
        dots("hollow", [at(projected(chosen))], 20),
      ],
      dots("closed", placesOf("closed"), 9),
      dots("hollow", placesOf("closed"), 5),
      severities.map((severity, level) => dots(severity, placesOf(severity), 6 + 2 * level)),
      svg("path", { class: "ruler", d: `M10,${HEIGHT - 12}v4h${barM / metresAPixel}v-4` }),
      svg(
        "text",
        { x: 10, y: HEIGHT - 16 },
        barM < 1000 ? `${number(barM)} m` : `${number(barM / 1000)} km`,
      ),
      svg("text", { x: WIDTH - 8, y: 16, "text-anchor": "end" }, "N ↑"),
      tiles &&
        svg(
          "text",
          { x: WIDTH - 4, y: HEIGHT - 4, "text-anchor": "end" },
          `Tiles: ${new URL(tiles).host}`,
        ),
    );
    picture.onclick = ({ clientX, clientY }) => {
      const click = new DOMPoint(clientX, clientY).matrixTransform(
        picture.getScreenCTM().inverse(),
      );
      const apart = ({ xy }) => Math.hypot(xy[0] - click.x, xy[1] - click.y);
      const [nearest] = placed.filter((own) => apart(own) < 12).sort((a, b) => apart(a) - apart(b));
      if (nearest) onchoose(nearest.site);
    };
  }

  const zoom = (by) => () => {
    steps = Math.min(Math.max(steps + by, 0), DEEPEST);
    draw();
  };
  const controls = h(
    "div.controls",
    button("+", zoom(1), { "aria-label": "Zoom the map in on the chosen site" }),
    button("−", zoom(-1), { "aria-label": "Zoom the map out" }),
  );
  return {
    node: h("div.route", picture, controls),
    show(rows, site) {
      [listed, chosen] = [rows, site];
      draw();
    },
  };
}

function background(template, scale, centre, at) {
  const z = Math.max(Math.round(Math.log2(scale / TILE)), 0);
  const [count, size] = [2 ** z, scale / 2 ** z];
  const [columns, rows] = [WIDTH, HEIGHT].map((pixels, way) => {
    const [first, last] = [-0.5, 0.5].map((side) =>
      Math.floor(count * (centre[way] + (side * pixels) / scale)),
    );
    return Array.from({ length: last - first + 1 }, (_, n) => first + n).filter(
      (n) => n >= 0 && n < count,
    );
  });
  return columns.map((x) =>
    rows.map((y) => {
      const [left, top] = at([x / count, y / count]);
      const href = template.replace("{z}", z).replace("{x}", x).replace("{y}", y);
      return svg("image", { href, x: left, y: top, width: size, height: size });
    }),
  );
}
