// One site: where it is, why it is listed, what each run measured there, and what crews found.

import { badge, facts, h } from "../common/dom.js";
import { counted, figure, joined, number, railName, unitName } from "../common/format.js";
import { axis, extent, legend, padded, plot } from "../common/plot.js";
import { plainTable } from "../common/table.js";
import { historyPlot } from "./history.js";
import { depthOf, measure, millimetres, peakIn, shortTable, standing, text } from "./rows.js";

export function siteFacts(site, { lines }, controls) {
  const name = lines.length > 1 ? `${site.owner.name} ${site.site}` : site.site;
  const error = site.depth_error_mm == null ? "" : ` ± ${millimetres(site.depth_error_mm)}`;
  const rank = site.rank != null && `${number(site.rank)} of ${number(site.rank_of)} by size`;
  const sentence = `${site.on_work_list ? "On" : "Off"} the work list: ${site.reason}.`;
  return [
    h(
      "header",
      h("h3", joined(name, `km ${site.span || site.address}`, railName(site.rail))),
      standing(site),
      h("div.controls", controls),
    ),
    h("p.why", site.closed ? `${sentence} It was ${site.severity}.` : sentence),
    facts([
      ["Kind", site.kind],
      ["Length", site.length_m > 0 && `${number(site.length_m)} m`],
      ["Depth", site.depth_mm != null && `${depthOf(site)}${error} mm`],
      ["Wavelength", site.wavelength_m && `${number(1000 * site.wavelength_m)} mm`],
      ["Peak", joined(peakIn(site), site.speed_kmh && `at ${number(site.speed_kmh)} km/h`)],
      ["Trend", joined(site.trend, growthOf(site))],
      [`Reaches ${site.next_limit}`, site.limit_date && `${site.limit_date} (${dateRange(site)})`],
      ["Asset", joined(site.asset, rank)],
      ["Made up of", site.parts?.includes(" ") && site.parts],
      ["Accepted", site.accepted],
      ["Last seen", site.last_seen],
      [
        "Coordinates",
        site.latitude != null && `${number(site.latitude, 5)}, ${number(site.longitude, 5)}`,
      ],
    ]),
  ];
}

export function growthOf({ growth_mm, growth_pct, growth_error_pct, growth_per }) {
  if (growth_pct == null) return "";
  const error = growth_error_pct == null ? "" : ` ± ${number(growth_error_pct)}`;
  const share = `${number(growth_pct)}${error}%`;
  const size = growth_mm == null ? share : `${millimetres(growth_mm)} mm (${share})`;
  return `${size} a ${growth_per}`;
}

export const dateRange = ({ limit_date_earliest: first, limit_date_latest: last }) =>
  last ? `${first} to ${last}` : `${first} or later`;

/** `found` is what report/line/evidence.py gives for the site. */
export function siteEvidence(site, found, actions) {
  if (!found) {
    const why =
      "This file holds the evidence of the most urgent sites only; the app shows it for all.";
    return h("p.empty", why);
  }
  const runs = new Map(site.owner.runs.map((run) => [run.run, run]));
  const history = historyPlot(site, found.history);
  const change = found.change && changePlots(found.change);
  return [
    // The history of a new or faint site shows little, and its change is the evidence.
    site.trend === "new" || found.change?.faint ? [change, history] : [history, change],
    overlaidRuns(site, found.envelopes, runs),
    found.verdicts.length > 0 && [
      h("h4", "Verdicts"),
      verdictsTable(site, found.verdicts, actions),
    ],
    h("h4", "Runs"),
    shortTable(
      "The site's runs",
      runColumns(site, found.history, runs, actions),
      found.history.toReversed(),
    ),
  ];
}

/** All three share one scale, so that the change can be read against the rail's own roughness. */
function changePlots(change) {
  const { before, after, difference, start_m, step_m, run, date, earlier_runs, faint } = change;
  const x = extent([[start_m, start_m + (after.length - 1) * step_m]]);
  const y = padded(extent([before, after, difference]));
  const trace = (title, kind, low) => {
    const view = plot({ title, x, y, height: 48 });
    view.outline(kind, { start_m, step_m, low });
    return view.node;
  };
  return [
    h("h4", "The change"),
    h(
      "p.quiet",
      "The signal, in standard deviations of the difference on unchanged rail.",
      faint && " That run alone showed no defect here.",
    ),
    h(
      "div.traces",
      trace(`Before: what ${counted(earlier_runs, "earlier run")} predicted`, "other", before),
      trace(`After: ${joined(`run ${run}`, date)}`, "signal", after),
      trace("Difference", "difference", difference),
      axis("Distance from the site (m)", x),
    ),
  ];
}

function overlaidRuns(site, outlines, runs) {
  // Force and acceleration share no scale, so only the runs in the site's own unit are drawn.
  const shown = outlines.filter(({ run }) => (runs.get(run)?.unit ?? site.unit) === site.unit);
  const [, highest] = extent(shown.map((outline) => outline.low));
  if (!(highest > 0)) return null;
  const [{ start_m, step_m, low }] = shown;
  const x = extent([[start_m, start_m + (low.length - 1) * step_m]]);
  const title = `The runs overlaid: the largest deviation in each metre (${unitName(site.unit)})`;
  const view = plot({ title, x, y: [0, 1.1 * highest], height: 100 });
  const age = (n) => `age${shown.length - 1 - n}`;
  shown.forEach((outline, n) => view.outline(age(n), outline));
  const label = ({ run }) => runs.get(run)?.date ?? `run ${run}`;
  return [
    h("div.traces", view.node, axis("Distance from the site (m)", x)),
    legend(shown.map((outline, n) => [age(n), label(outline)]).reverse()),
  ];
}

function verdictsTable(site, verdicts, actions) {
  const words = (row) =>
    row.counts ? h("b", row.verdict) : row.withdrawn ? h("s", row.verdict) : row.verdict;
  const columns = [
    { title: "Date", value: (row) => h("span.whole", row.verdict_date) },
    { title: "Verdict", value: words },
    text("Kind", "found_kind"),
    { title: "Note", value: (row) => h("span.note", row.note) },
    {
      title: "",
      numeric: true,
      value: (row) => (row.withdrawn ? "withdrawn" : actions.verdict?.(row, site)),
    },
  ];
  return h(
    "div",
    { role: "group", "aria-label": "Verdicts" },
    plainTable(columns, verdicts.toReversed()),
  );
}

function runColumns(site, history, runs, actions) {
  const outcome = (row) =>
    row.seen ? badge(row.severity) : row.covered ? "under the threshold" : h("b", "not covered");
  const name = (row) => {
    const label = joined(row.run, row.date ?? row.name);
    return actions.runName?.(runs.get(row.run), label) ?? label;
  };
  const unitOf = (row) => unitName(runs.get(row.run)?.unit ?? site.unit);
  const ifAny = (column) => (history.some((row) => column.value(row)) ? column : []);
  const vehicle = { title: "Vehicle", value: (row) => runs.get(row.run)?.vehicle };
  return [
    { title: "Run", value: name },
    { title: "Outcome", value: outcome },
    ifAny({ ...measure("Depth (mm)", "depth_mm"), cell: depthOf }),
    {
      ...measure("Peak", "envelope"),
      cell: (row) => row.envelope != null && `${figure(row.envelope)} ${unitOf(row)}`,
    },
    measure("km/h", "speed_kmh"),
    ifAny(vehicle),
    ifAny(text("After", "work")),
  ];
}
