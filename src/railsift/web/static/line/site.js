// One site: where it is, what each run measured there, and what the field found.

import { get } from "../server.js";
import { badge, button, facts, field, fill, h, latest, problem, select } from "../views/dom.js";
import { peakOf } from "../views/evidence.js";
import { joined, number, railName, unitName } from "../views/format.js";
import { axis, extent, legend, plot } from "../views/plot.js";
import { plainTable } from "../views/table.js";

const OVERLAID = 6;

export function siteView({ verdicts, verdicts_with_kind, kinds }, store, onverdict, onwithdraw) {
  const [about, past] = [h("div"), h("div")];
  const kind = select([["", "not stated"], ...kinds], "");
  const note = h("input", { maxlength: 2000 });
  const fetched = latest((site) => get(`line/sites/${site.site}`, { store }));
  const judge = (verdict) =>
    onverdict(verdict, verdicts_with_kind.includes(verdict) ? kind.value : "", note.value);
  const buttons = verdicts.map((verdict) =>
    button([h("kbd", { "aria-hidden": "true" }, verdict[0].toUpperCase()), verdict], () =>
      judge(verdict),
    ),
  );
  const withdrawal = button("Withdraw verdict", onwithdraw);
  const keys = `↑ ↓ choose a site; 1 to ${kinds.length} name the kind; a letter saves and moves on.`;
  const node = h(
    "aside.evidence",
    { "aria-label": "Site" },
    about,
    h(
      "div.verdict",
      h("div.controls", field("Kind found", kind), field("Note", note)),
      h("div.controls", buttons, withdrawal),
      h("p.quiet", keys),
    ),
    past,
  );

  async function show(site) {
    node.hidden = !site;
    if (!site) return;
    [kind.value, note.value] = [site.found_kind, site.note];
    withdrawal.hidden = !site.verdict;
    fill(about, siteFacts(site));
    past.classList.add("stale");
    fill(past, await fetched(site).then((found) => historyOf(site, found), problem));
    past.classList.remove("stale");
  }
  return { node, show, judge, kind };
}

export const verdictKeys =
  ({ verdicts, kinds }, panel) =>
  (event) => {
    const busy =
      event.target.closest("input, select, textarea") || document.querySelector("dialog");
    if (busy || panel.node.hidden || event.repeat || event.ctrlKey || event.metaKey || event.altKey)
      return;
    const verdict = verdicts.find((word) => word[0] === event.key.toLowerCase());
    if (verdict) panel.judge(verdict);
    else if (kinds[event.key - 1]) panel.kind.value = kinds[event.key - 1];
  };

function siteFacts(site) {
  const error = site.growth_error_pct == null ? "" : ` ± ${number(site.growth_error_pct)}`;
  const growth =
    site.growth_pct != null && `${number(site.growth_pct)}${error}% a ${site.growth_per}`;
  return [
    h(
      "header",
      h("h3", joined(site.site, `km ${site.address}`, railName(site.rail))),
      badge(site.severity),
      h("span.quiet", site.on_work_list ? "on the work list" : "off the work list"),
    ),
    facts([
      ["Kind", site.kind],
      ["Peak", `${peakOf(site)} ${unitName(site.unit)}`],
      ["Trend", joined(site.trend, growth)],
      ["Why", site.reason],
      ["At", site.asset],
      [
        "Coordinates",
        site.latitude != null && `${number(site.latitude, 5)}, ${number(site.longitude, 5)}`,
      ],
      ["Verdict", site.verdict && joined(site.verdict, site.verdict_date)],
    ]),
  ];
}

function historyOf(site, { history, envelopes }) {
  const unit = unitName(site.unit);
  const recent = history.slice(-OVERLAID);
  const outlines = recent.map(({ run }) => {
    const cells = envelopes.filter((cell) => cell.run === run);
    return {
      start_m: cells[0].position_m - site.position_m,
      step_m: 1,
      low: Float32Array.from(cells, (cell) => cell.envelope ?? NaN),
    };
  });
  const x = [outlines[0].start_m, outlines[0].start_m + outlines[0].low.length - 1];
  const top = Math.max(extent(outlines.map((outline) => outline.low))[1], 1e-3);
  const view = plot({
    title: `The runs overlaid: the largest deviation in each metre (${unit})`,
    x,
    y: [0, 1.1 * top],
    height: 140,
  });
  const age = (n) => `age${recent.length - 1 - n}`;
  outlines.forEach((outline, n) => view.outline(age(n), outline));
  const outcome = (row) =>
    row.seen ? badge(row.severity) : row.covered ? "under the threshold" : h("b", "not covered");
  const columns = [
    { title: "Run", value: (row) => joined(row.run, row.date ?? row.name) },
    { title: "Outcome", value: outcome },
    { title: `Envelope (${unit})`, numeric: true, value: (row) => number(row.envelope, 1) },
    { title: "Speed (km/h)", numeric: true, value: (row) => number(row.speed_kmh) },
  ];
  return [
    h("div.traces", view.node, axis("Distance from the site (m)", x)),
    legend(recent.map((row, n) => [age(n), `run ${row.run}`]).reverse()),
    h("div.scroll.history", plainTable(columns, history.toReversed())),
  ];
}
