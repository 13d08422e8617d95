// The rows of the line report: how they are tied together, and the columns that its lists share.

import { badge, button, fill, h } from "../common/dom.js";
import { figure, number, unitName } from "../common/format.js";
import { plainTable } from "../common/table.js";

const FIRST_ROWS = 100;
const DAY_MS = 86_400_000;

/** Give each row its line as `owner`, and each line its own runs and its sites by name. */
export function linked(report) {
  const { lines, sites, tables } = report;
  const byStore = new Map(lines.map((line) => [line.store, line]));
  for (const rows of [sites, ...Object.values(tables)]) {
    for (const row of rows) row.owner = byStore.get(row.store) ?? lines[0];
  }
  for (const line of lines) {
    line.runs = ownRows(tables.runs, line);
    line.sites = new Map(ownRows(sites, line).map((site) => [site.site, site]));
  }
  return report;
}

export const ownRows = (rows, line) => rows.filter((row) => row.owner === line);

export const siteOf = (row) => row.owner.sites.get(row.site);

export const dayOf = (date) => Date.parse(date) / DAY_MS;

export const dateOf = (day) => new Date(day * DAY_MS).toISOString().slice(0, 10);

export const millimetres = (value) => number(value, Math.abs(value) < 0.1 ? 3 : 2);

export const depthOf = (row) =>
  row.depth_mm == null ? "" : `${row.depth_at_least ? "≥\u00a0" : ""}${millimetres(row.depth_mm)}`;

export const peakIn = ({ peak, peak_at_least, unit }) =>
  peak == null ? "" : `${peak_at_least ? "≥\u00a0" : ""}${figure(peak)} ${unitName(unit)}`;

/** A closed site keeps its severity for the record, but must not look like work to be done. */
export const standing = (site) =>
  site.closed
    ? h("span.badge.closed", { title: `It was ${site.severity}` }, "closed")
    : badge(site.severity);

export const text = (title, name) => ({ title, value: (row) => row[name] });

export const measure = (title, name, decimals = 0) => ({
  title,
  numeric: true,
  largestFirst: true,
  value: (row) => row[name],
  cell: (row) => number(row[name], decimals),
});

/** Long words are cut short on screen, where every row must be equally high. */
export const clipped = (title, name) => ({
  ...text(title, name),
  cell: (row) => h("span.clipped", { title: row[name] }, row[name]),
});

export const RAIL = { title: "Rail", value: (row) => (row.rail === "unknown" ? "" : row.rail) };

/** The column that names a row's line, if the report has several. */
export const lineColumn = ({ lines }) =>
  lines.length > 1 ? [whole("Line", (row) => row.owner.name)] : [];

/** A column whose text is never broken across lines. */
export const whole = (title, value) => ({
  title,
  value,
  cell: (row) => h("span.whole", value(row)),
});

/** The app's buttons for a row; no column in the saved report. */
export const actionColumn = (action) =>
  action ? { title: "", numeric: true, value: (row) => h("span.controls.row", action(row)) } : [];

/** Columns of sites, for a table whose rows only name their site. */
export const ofSite = (...columns) =>
  columns.flat().map((column) => ({
    ...column,
    cell: (row) => (column.cell ?? column.value)(siteOf(row)),
  }));

/** The words for each line, or just once if all the lines agree. */
export function perLine({ lines }, words) {
  const agree = new Set(lines.map(words)).size === 1;
  return agree ? words(lines[0]) : lines.map((line) => `${words(line)} (${line.name})`).join(", ");
}

/** A section of the report. Its name also leads to it from the top of the page. */
export const part = (name, summary, controls, ...contents) =>
  h(
    "section",
    { "aria-label": name },
    h("header", h("h2", name), h("span.quiet", summary), h("div.controls", controls)),
    contents,
  );

/** The columns that describe these rows' sites. With `reveal`, a name leads to its evidence. */
export function siteColumns(report, reveal, rows = report.sites) {
  const [{ severities }, sites] = [report, rows.map(siteOf)];
  const link = (row) => button(row.site, () => reveal(row), { class: "link" });
  const hasDepths = sites.some((site) => site.depth_mm != null);
  return {
    name: [...lineColumn(report), { ...text("Site", "site"), cell: reveal && link }],
    severity: {
      title: "Severity",
      largestFirst: true,
      value: (site) => (site.closed ? -1 : severities.indexOf(site.severity)),
      cell: standing,
    },
    place: [
      { title: "km+m", numeric: true, value: (site) => site.from_km, cell: (site) => site.address },
      ...(sites.some((site) => site.length_m > 0)
        ? [{ ...measure("Length (m)", "length_m"), cell: (s) => number(s.length_m || null) }]
        : []),
      RAIL,
    ],
    kind: text("Kind", "kind"),
    size: hasDepths
      ? { ...measure("Depth (mm)", "depth_mm"), cell: depthOf }
      : { ...measure("Peak", "peak"), cell: peakIn },
    trend: text("Trend", "trend"),
  };
}

/** A table that starts with its first rows, since ten thousand would hold up the page. */
export function shortTable(label, columns, rows, whenEmpty) {
  if (!rows.length) return h("p.none", whenEmpty);
  const box = h("div.scroll.short", { role: "group", "aria-label": label, tabindex: 0 });
  // With the focus on the box itself, the arrows scroll it and leave the work list alone.
  box.onkeydown = (event) => event.target === box && event.stopPropagation();
  function show(count) {
    const more = button("Show all", () => show(Infinity), { class: "link" });
    const note = `These are the first ${number(count)} of ${number(rows.length)}. `;
    const table = plainTable(columns.flat(), rows.slice(0, count));
    return fill(box, table, rows.length > count && h("p.none", note, more));
  }
  return show(FIRST_ROWS);
}
