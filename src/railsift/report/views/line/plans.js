// The parts of the line report that are lists: changes, plans, work, assets, gaps and runs.
//
// Each takes the `report`, the app's `actions`, and `reveal(site)`, which shows a site's evidence.

import { badge, button, h } from "../common/dom.js";
import { counted, joined, number } from "../common/format.js";
import {
  RAIL,
  actionColumn,
  depthOf,
  lineColumn,
  measure,
  millimetres,
  ofSite,
  part,
  perLine,
  shortTable,
  siteColumns,
  siteOf,
  text,
  whole,
} from "./rows.js";
import { dateRange } from "./site.js";

const NAMED_SITES = 6;
const STRETCH = [whole("km+m", (row) => row.span), RAIL];
const unbroken = (word) => (word.trim() ? h("span.whole", word) : word);
const metresIn = (rows) => rows.reduce((sum, row) => sum + row.length_m, 0);
const ofThese = ({ lines }) => (lines.some((line) => line.left_out?.sites) ? " in this report" : "");

export function changesPart({ report, reveal }) {
  const rows = report.tables.changes;
  const counts = new Map();
  for (const { change } of rows) counts.set(change, (counts.get(change) ?? 0) + 1);
  const columns = [
    whole("Change", (row) => h("b", row.change)),
    ...ofSite(...Object.values(siteColumns(report, reveal, rows)), text("Why", "reason")),
  ];
  const none = report.tables.runs.length
    ? `The newest run changed no site${ofThese(report)}, on the track that it assessed.`
    : "The line has no run yet.";
  const summary = joined(...[...counts].map(([change, count]) => `${number(count)} ${change}`));
  return part("Since the last run", summary, null, shortTable("Changes", columns, rows, none));
}

export function forecastPart({ report, actions, reveal }) {
  const rows = report.tables.forecast;
  const { name, severity, place, kind, size } = siteColumns(report, reveal, rows);
  const growth = ({ growth_mm, growth_per }) =>
    growth_mm != null && `${millimetres(growth_mm)} mm a ${growth_per}`;
  const when = (row) => (row.days_left < 1 ? "now" : number(row.days_left));
  const columns = [
    ...ofSite(
      ...[name, severity, place, kind, size],
      { title: "Growth", value: growth },
      whole("Next limit", (site) => [badge(site.next_limit), ` ${millimetres(site.limit_mm)} mm`]),
      whole("Likeliest date", (site) => site.limit_date),
      { title: "90% range", value: (site) => dateRange(site).split(/( )/).map(unbroken) },
    ),
    {
      title: "Days left",
      numeric: true,
      value: (row) => (row.within_horizon ? h("b.due", when(row)) : when(row)),
    },
  ];
  const due = rows.filter((row) => row.within_horizon).length;
  const horizons = perLine(report, (line) => counted(line.horizon_days, "day"));
  const none =
    `No site${ofThese(report)} has a forecast. That takes growth in millimetres over several ` +
    "dated runs, so a site may be growing without one.";
  return part(
    "Forecast",
    `${number(due)} due within the horizon of ${horizons}, counted from the newest run`,
    actions.forecast,
    shortTable("Forecast", columns, rows, none),
  );
}

export function grindingPart({ report, actions, reveal }) {
  const rows = report.tables.grinding;
  function links({ sites, owner }) {
    const names = sites.split(" ");
    const link = (name) =>
      owner.sites.has(name)
        ? button(name, () => reveal(owner.sites.get(name)), { class: "link" })
        : name;
    const more = names.length > NAMED_SITES && `and ${number(names.length - NAMED_SITES)} more`;
    return [names.slice(0, NAMED_SITES).map((name) => [link(name), " "]), more];
  }
  const columns = [
    lineColumn(report),
    whole("Due", (row) => row.due),
    { title: "Severity", value: (row) => badge(row.severity) },
    ...STRETCH,
    measure("Length (m)", "length_m"),
    { ...measure("Depth (mm)", "depth_mm"), cell: depthOf },
    { ...measure("Wavelength (mm)"), cell: (row) => number(1000 * row.wavelength_m || null) },
    text("Trend", "trend"),
    { title: "Sites", value: links },
    actionColumn(actions.stretch),
  ];
  const none = "No corrugation needs grinding, at the wavelengths and on the track that were seen.";
  const summary = rows.length > 0 && `${number(metresIn(rows))} m of rail`;
  return part("Grinding plan", summary, null, shortTable("Grinding plan", columns, rows, none));
}

export function workPart({ report, actions }) {
  const rows = report.tables.work;
  const columns = [
    lineColumn(report),
    whole("Date", (row) => (row.recorded || !row.date ? row.date : `by ${row.date}`)),
    { title: "Work", value: (row) => (row.recorded ? row.kind : `${row.kind}, not recorded`) },
    ...STRETCH,
    { title: "What it achieved", value: (row) => h("span.sentence", row.outcome) },
    rows.some((row) => row.note) ? { title: "Note", value: (r) => h("span.note", r.note) } : [],
    actionColumn(actions.work),
  ];
  const none = "No work is recorded, and no run shows signs of grinding.";
  const table = shortTable("Work done", columns, rows, none);
  return part("Work done", rows.length > 1 && report.lines.length === 1 && "the newest first", actions.newWork, table);
}

export function assetsPart({ report, actions, reveal }) {
  const { assets, limits } = report.tables;
  const { name, severity, place, size, trend } = siteColumns(report, reveal, assets);
  const rank = (site) => site.rank != null && `${number(site.rank)} of ${number(site.rank_of)}`;
  const columns = ofSite(
    name,
    text("Asset", "asset"),
    whole("Rank by size", rank),
    ...[severity, place, size, trend],
    whole("Accepted", (site) => site.accepted),
    text("Why", "reason"),
  );
  const types = Map.groupBy(assets, (row) => siteOf(row).asset_type);
  const tables = [...types].map(([type, rows]) => [
    h("h4", `${type}: ${number(rows.length)}`),
    perType(limits, type, report),
    shortTable(`Assets: ${type}`, columns, rows),
  ]);
  const none =
    `No asset is listed${ofThese(report)}. If the line is given a list of its turnouts, joints ` +
    "and welds, each gets one row, a trend and a rank.";
  return part("Assets", null, actions.assets, assets.length ? tables : h("p.none", none));
}

export const QUANTITIES = {
  depth_mm: ["Depth", "mm"],
  force_kn: ["Force", "kN"],
  acceleration_mps2: ["Acceleration", "m/s²"],
};

function perType(limits, type, { lines }) {
  return limits
    .filter((row) => row.asset_type === type)
    .map(({ owner, quantity, alert, intervention, immediate }) => {
      const [name, unit] = QUANTITIES[quantity];
      const whose = lines.length > 1 ? ` on ${owner.name}` : "";
      const levels = `alert ${alert}, intervention ${intervention}, immediate ${immediate} ${unit}`;
      return h("p.quiet", `${name} limits${whose}: ${levels}.`);
    });
}

export function unseenPart({ report }) {
  const rows = report.tables.unseen;
  const columns = [
    lineColumn(report),
    ...STRETCH,
    measure("Length (m)", "length_m"),
    whole("Last assessed", (row) => (row.last_run == null ? h("b", row.last_seen) : row.last_seen)),
    measure("Days ago", "days_ago"),
  ];
  const none = report.tables.runs.length
    ? "The newest run assessed the whole line, on each rail that has ever been measured."
    : "The line has no run, so no track is assessed.";
  const summary = rows.length > 0 && `${number(metresIn(rows) / 1000, 2)} km of rail`;
  return part("Not seen lately", summary, null, shortTable("Not seen lately", columns, rows, none));
}

export function runsPart({ report, actions }) {
  const { runs } = report.tables;
  const ifAny = (column) => (runs.some((run) => column.value(run)) ? column : []);
  const columns = [
    lineColumn(report),
    text("Run", "run"),
    { title: "Recording", value: (run) => actions.runName?.(run, run.name) ?? run.name },
    whole("Date", (run) => run.date ?? h("b", "none")),
    ifAny(text("Vehicle", "vehicle")),
    measure("From (km)", "from_km", 3),
    measure("To (km)", "to_km", 3),
    measure("Assessed (km)", "km_assessed", 2),
    {
      title: "Odometer error (%)",
      numeric: true,
      value: (r) => r.odometer_error != null && number(100 * r.odometer_error, 2),
    },
    measure("Defects", "events"),
    ifAny(text("Doubts", "doubts")),
    actionColumn(actions.run),
  ];
  const none = "The line has no run, so no track is assessed.";
  const newestFirst = report.lines.flatMap((line) => line.runs.toReversed());
  const table = shortTable("Runs", columns, newestFirst, none);
  const order = report.lines.length > 1 ? "each line's newest first" : "the newest first";
  return part("Runs", runs.length > 1 && order, null, table);
}
