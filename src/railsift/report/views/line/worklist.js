// The sites by urgency: the list, its diagram and map, and the chosen site's evidence.

import { fill, h, latest, problem } from "../common/dom.js";
import { filtersView } from "../common/filters.js";
import { counted, number } from "../common/format.js";
import { keysHint } from "../common/keys.js";
import { STEP_KEYS, plainTable, tableView } from "../common/table.js";
import { diagramView } from "./diagram.js";
import { mapView } from "./map.js";
import { clipped, siteColumns, text } from "./rows.js";
import { siteEvidence, siteFacts } from "./site.js";

const PRINTED_ROWS = 500;
const PRINTED_SITES = 4;
const STATES = [
  ["on the work list", (site) => site.on_work_list],
  ["watched", (site) => !site.on_work_list && !site.closed],
  ["closed", (site) => site.closed],
];
// A turnout lies on both rails, and a site whose rail is unknown may lie on either.
const RAILS = [
  ["left", (site) => site.rail !== "right"],
  ["right", (site) => site.rail !== "left"],
];

/**
 * Of `actions` it uses `panel`, a node under the evidence; `chosen(site)`; `keys` for the hint; and
 * `site(site)`, `verdict(row, site)`, `verdictCell(site)` and `runName(run)`, which give contents.
 */
export function workListView(report, { evidenceOf, actions, tiles, signal, earlier, start }) {
  const { sites, severities, lines } = report;
  const hasVerdicts = actions.verdictCell || sites.some((site) => site.verdict);
  const columns = [
    ...Object.values(siteColumns(report)).flat(),
    ...(hasVerdicts ? [{ ...text("Verdict", "verdict"), cell: actions.verdictCell }] : []),
    clipped("Why", "reason"),
  ];
  function empty() {
    if (sites.length) return "No site passes these filters.";
    if (lines.some((line) => line.left_out?.sites)) return "No site was chosen for this report.";
    return report.tables.runs.length
      ? "No run has found a defect on the track that it assessed."
      : "The line has no run, so no track is assessed.";
  }
  const rowClass = (site) => (site.closed ? "closed" : !site.on_work_list && "watched");
  const table = tableView(columns, { label: "Sites", empty, onchoose: choose, rowClass, signal });
  const diagrams = lines.map((line) => diagramView(line, report, chooseMark));
  const map = mapView(report, tiles, chooseMark);
  const choices = {
    State: STATES,
    Trend: "trend",
    Kind: "kind",
    Rail: RAILS,
    ...(lines.length > 1 && { Line: lines.map((line) => [line.name, (s) => s.owner === line]) }),
  };
  const filters = filtersView(sites, severities, choices, refilter, {
    along: ["from_km", "to_km"],
    unit: "km",
    earlier: earlier?.list.filters,
  });
  const [count, about, past, paper] = [h("span.quiet"), h("div"), h("div"), h("div.paper")];
  const evidence = h("div.findings", { tabindex: -1 }, about, past);
  const panel = h("aside.evidence", { "aria-label": "Site" }, evidence, actions.panel);
  const [fetched, loaded] = [latest(evidenceOf), new Map()];
  let chosen = start;

  function drawMarks() {
    for (const view of [...diagrams, map]) view?.show(table.rows(), chosen);
  }

  async function choose(site) {
    if (site !== chosen) evidence.scrollTop = 0;
    chosen = site;
    table.mark(site);
    drawMarks();
    panel.hidden = !site;
    actions.chosen?.(site);
    if (!site) return;
    fill(about, siteFacts(site, report, actions.site?.(site)));
    // The last site's evidence must not be read, or its verdicts withdrawn, as this one's.
    [past.className, past.inert] = ["stale", true];
    const drawn = (found) => {
      loaded.clear();
      loaded.set(site, found);
      return siteEvidence(site, found, actions);
    };
    fill(past, await fetched(site).then(drawn, problem));
    [past.className, past.inert] = ["", false];
  }

  function chooseMark(site) {
    choose(site);
    table.node.focus({ preventScroll: true });
  }

  function recount() {
    const open = sites.filter((site) => site.on_work_list).length;
    const listed = filters.describe() ? `; ${number(table.rows().length)} listed` : "";
    fill(count, `${number(open)} of ${counted(sites.length, "site")} on it${listed}`);
  }

  function refilter() {
    table.show(sites.filter(filters.passes));
    recount();
    choose(table.rows().includes(chosen) ? chosen : table.rows()[0]);
  }

  /** Paper cannot scroll or be clicked, so it gets the list in full and the first sites' evidence. */
  function layOutPaper() {
    const [rows, filter] = [table.rows(), filters.describe()];
    const printed = rows.slice(0, PRINTED_ROWS);
    // The app must ask for evidence, and printing does not wait, so it has only the chosen site's.
    const atHand = (site) => site.owner.evidence?.[site.site] ?? loaded.get(site);
    const shown = [...new Set([chosen, ...rows.slice(0, PRINTED_SITES)])].filter(
      (site) => site && atHand(site),
    );
    const sheet = (site) =>
      h("article.evidence", siteFacts(site, report), siteEvidence(site, atHand(site), {}));
    const part = `${number(printed.length)} of ${counted(sites.length, "site")}`;
    fill(
      paper,
      printed.length < sites.length && h("p.filtered", filter ? `${part}: ${filter}.` : `${part}.`),
      rows.length ? plainTable(columns, printed) : h("p", empty()),
    );
    fill(sheets, shown.length > 0 && h("section", h("h2", "Evidence"), shown.map(sheet)));
  }

  const sheets = h("div.paper");
  const node = h(
    "section.sites",
    { "aria-label": "Work list" },
    h("header", h("h2", "Work list"), count, filters.node),
    h(
      "div.overview",
      h(
        "div",
        diagrams.map((diagram) => diagram.node),
      ),
      map?.node,
    ),
    h("div.split.list", table.node, panel),
    keysHint([STEP_KEYS, ...(actions.keys ?? [])]),
    paper,
  );
  addEventListener("beforeprint", layOutPaper, { signal });
  refilter();
  return {
    node,
    sheets,
    filters,
    table,
    chosen: () => chosen,
    /** Go to a site from any part of the report. */
    reveal(site) {
      if (!filters.passes(site)) filters.only("");
      chooseMark(site);
      node.scrollIntoView();
    },
    pick(severity) {
      filters.only(severity);
      node.scrollIntoView();
    },
    /** After a site's values changed. It keeps its place, so that the list stays still. */
    redraw(site) {
      table.redraw(site);
      recount();
      if (site === chosen) choose(site);
      else drawMarks();
    },
  };
}
