// A line: its sites by urgency, on a diagram and a map, with verdicts from the keyboard.

import { diagramView } from "./diagram.js";
import { exportForm, placeForm, runsTable } from "./forms.js";
import { mapView } from "./map.js";
import { siteView, verdictKeys } from "./site.js";
import { get, post } from "../server.js";
import { badge, fill, h, problem, section } from "../views/dom.js";
import { peakOf } from "../views/evidence.js";
import { filtersView } from "../views/filters.js";
import { counted, number, unitName } from "../views/format.js";
import { tableView } from "../views/table.js";
import { dialogButton } from "../forms.js";

export async function linePage({ store, added, choices, signal, reload }) {
  const line = await get("line", { store });
  const ofAdding = added ? await get(`line/additions/${added}`).catch(() => []) : [];
  const notes = [...new Set([...ofAdding, ...line.notes])];
  const { sites, severities } = line;
  const [tally, count, status] = [
    h("span.quiet"),
    h("span.quiet"),
    h("div.saved", { role: "status" }),
  ];
  const empty = () =>
    sites.length
      ? "No site passes these filters."
      : "No run has found a defect on the track that it assessed.";
  const table = tableView(siteColumns(line), { label: "Sites", empty, onchoose: choose, signal });
  const diagram = diagramView(line, reveal);
  const map = mapView(line, choices.tiles, reveal);
  const panel = siteView(line, store, judge, withdraw);
  const filters = filtersView(sites, severities, { Trend: "trend", Kind: "kind" }, refilter, {
    along: ["km", "km"],
    unit: "km",
  });
  let [chosen, saving] = [null, Promise.resolve()];

  function choose(site) {
    chosen = site;
    table.mark(site);
    diagram.show(table.rows(), site);
    map.show(table.rows(), site);
    panel.show(site);
  }

  function reveal(site) {
    choose(site);
    table.node.focus({ preventScroll: true });
  }

  function refilter() {
    table.show(sites.filter(filters.passes));
    fill(count, `${number(table.rows().length)} of ${number(sites.length)}`);
    choose(table.rows().includes(chosen) ? chosen : table.rows()[0]);
  }

  function retally() {
    const open = sites.filter((site) => site.on_work_list).length;
    fill(
      tally,
      `${counted(line.runs.length, "run")}, ${counted(sites.length, "site")}, ${number(open)} on the work list`,
    );
  }

  /** Moves on at once, so that quick keys fall on the sites meant; verdicts are saved in order. */
  function judge(verdict, kind, note) {
    const site = chosen;
    table.step(1);
    table.node.focus({ preventScroll: true });
    const given = { site: site.site, verdict, kind, note, row_key: site.row_key };
    save(site, "line/verdicts", given, `Saved for ${site.site}: ${verdict}.`);
  }

  function withdraw() {
    save(chosen, "line/withdrawals", { site: chosen.site }, `Withdrawn for ${chosen.site}.`);
  }

  function save(site, path, body, done) {
    saving = saving.then(async () => {
      try {
        const [now] = await post(path, { store }, body);
        table.redraw(Object.assign(site, now));
        if (site === chosen) panel.show(site);
        retally();
        if (!status.querySelector(".problem")) fill(status, done);
      } catch (error) {
        status.append(
          problem(new Error(`The verdict for ${site.site} was not saved. ${error.message}`)),
        );
      }
    });
  }

  addEventListener("keydown", verdictKeys(line, panel), { signal });
  setTimeout(() => table.node.focus({ preventScroll: true }));
  retally();
  refilter();
  const controls = h(
    "div.controls",
    dialogButton("Name and place", () => placeForm(store, reload)),
    dialogButton("Export", () => exportForm(line, store, table.rows())),
  );
  return [
    h("header.title", h("h1", line.name), tally, controls),
    notes.map((note) => h("p.notice", note)),
    h("div.overview", diagram.node, map.node),
    h(
      "section",
      h("header", h("h2", "Sites"), count, status, filters.node),
      h("div.split.sites", table.node, panel.node),
    ),
    section("Runs", runsTable(line, store, reload)),
  ];
}

function siteColumns({ sites, severities }) {
  const text = (title, name) => ({ title, value: (site) => site[name] });
  return [
    text("Site", "site"),
    {
      title: "Severity",
      largestFirst: true,
      value: (s) => severities.indexOf(s.severity),
      cell: (s) => badge(s.severity),
    },
    { title: "km+m", numeric: true, value: (site) => site.km, cell: (site) => site.address },
    text("Rail", "rail"),
    text("Kind", "kind"),
    {
      title: sites.length ? `Peak (${unitName(sites[0].unit)})` : "Peak",
      numeric: true,
      largestFirst: true,
      value: (site) => site.peak,
      cell: peakOf,
    },
    text("Trend", "trend"),
    text("Verdict", "verdict"),
    { title: "Work list", value: (site) => (site.on_work_list ? "on" : "off") },
  ];
}
