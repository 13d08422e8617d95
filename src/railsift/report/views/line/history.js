// A site's size over time: each run's measurement, the work done, and the forecast to its limit.

import { h } from "../common/dom.js";
import { number } from "../common/format.js";
import { axis, extent, labelledTicks, legend, plot } from "../common/plot.js";
import { dateOf, dayOf, millimetres } from "./rows.js";

const FORECAST_SPANS = 3;
const MONTH_DAYS = 30.4;

/** Ticks on whole days or, over a long time, on the first days of months. */
export function dateTicks(x, about = 4) {
  const months = (x[1] - x[0]) / MONTH_DAYS;
  if (months < 3) {
    const days = labelledTicks(x, about).filter(([day]) => Number.isInteger(day));
    return days.map(([day]) => [day, dateOf(day)]);
  }
  const step = [1, 2, 3, 6, 12, 24, 60].find((n) => months / n <= about + 1) ?? 120;
  const firstYear = Number(dateOf(x[0]).slice(0, 4));
  const starts = Array.from({ length: Math.ceil((months + 12) / step) + 1 }, (_, n) =>
    dayOf(new Date(Date.UTC(firstYear, n * step)).toISOString()),
  );
  return starts
    .filter((day) => day >= x[0] && day <= x[1])
    .map((day) => [day, dateOf(day).slice(0, 7)]);
}

export function historyPlot(site, history) {
  const inMillimetres = history.some((row) => row.depth_mm != null);
  const sizeOf = (row) => (!row.covered ? null : inMillimetres ? row.depth_mm : row.contrast);
  const measured = history.filter((row) => sizeOf(row) != null);
  if (!measured.length) return null;
  const isDated = history.every((row) => row.date);
  const times = new Map(history.map((row, n) => [row, isDated ? dayOf(row.date) : n + 1]));
  const point = (row, by = 0) => [times.get(row), Math.max(sizeOf(row) + by, 0)];
  const errorOf = (row) => (inMillimetres && row.depth_error_mm) || 0;
  const limit = inMillimetres ? site.limit_mm : null;
  const due = limit != null && isDated && site.limit_date ? dayOf(site.limit_date) : null;

  // A far forecast must not squeeze the measurements, so the axis stops short of it.
  const [first, last] = extent([times.values()]);
  const end = Math.min(Math.max(last, due ?? last), last + FORECAST_SPANS * (last - first));
  const margin = Math.max(0.06 * (end - first), isDated ? 2 : 0.5);
  const x = [first - margin, end + margin];
  const [, largest] = extent([measured.map((row) => sizeOf(row) + errorOf(row)), [limit ?? 0]]);
  const y = [0, 1.15 * Math.max(largest, 0.01)];
  const title = inMillimetres
    ? "Depth in each run, with its 95% error (mm)"
    : "Contrast with the rail around it; these runs give no millimetres";
  const view = plot({ title, x, y, height: 120 });
  const key = [];
  const keyed = (kind, words, rows) => {
    if (rows.length) key.push([kind, words]);
    return rows;
  };
  const upright = (row) => y.map((level) => [times.get(row), level]);

  if (due != null) {
    const latest = site.limit_date_latest ? dayOf(site.limit_date_latest) : Infinity;
    view.spans("range", [[dayOf(site.limit_date_earliest), latest]]);
    view.strokes("forecast", [[point(measured.at(-1)), [due, limit]]]);
    view.dots("forecast", [[due, limit]]);
    key.push(["dashed", "forecast"]);
    key.push(["range", "when it may reach the limit"]);
  }
  if (limit != null) {
    view.levels(`limit ${site.next_limit}`, [limit]);
    key.push([site.next_limit, `${site.next_limit} limit, ${millimetres(limit)} mm`]);
  }
  view.strokes(
    "work",
    keyed(
      "work",
      "work done",
      history.filter((row) => row.work),
    ).map(upright),
  );
  view.strokes(
    "error",
    measured.filter(errorOf).map((row) => [point(row, -errorOf(row)), point(row, errorOf(row))]),
  );
  const bounds = measured.filter((row) => inMillimetres && row.depth_at_least);
  view.dots(
    "signal",
    measured.map((row) => point(row)),
  );
  view.dots(
    "hollow small",
    keyed("bound", "at least", bounds).map((row) => point(row)),
  );
  const missed = history.filter((row) => !row.covered);
  const width = (x[1] - x[0]) / 200;
  view.hatch(
    "gap",
    keyed("gap", "not covered", missed).map((row) =>
      [-width, width].map((by) => times.get(row) + by),
    ),
  );
  const order = labelledTicks(x, 5).filter(([n]) => history[n - 1]);
  const along = isDated
    ? axis("", x, dateTicks(x))
    : axis(
        "Run, since not every run has a date",
        x,
        order.map(([n]) => [n, number(history[n - 1].run)]),
      );
  return [h("div.traces", view.node, along), legend(key)];
}
