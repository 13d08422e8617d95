// A whole result, as both the saved report and the app show it.

import { conditionView } from "./condition.js";
import { badge, button, fill, h, latest, problem, section } from "./common/dom.js";
import { eventFacts, eventTraces, peakOf } from "./evidence.js";
import { filtersView } from "./common/filters.js";
import { counted, number, unitName } from "./common/format.js";
import { keysHint } from "./common/keys.js";
import { straightedgePlot } from "./straightedge.js";
import { stripsView } from "./strips.js";
import { findings, headline, provenance } from "./summary.js";
import { plainTable, STEP_KEYS, tableView } from "./common/table.js";

const PRINTED_ROWS = 500;
const PRINTED_EXCERPTS = 4;

/**
 * `excerpt(event)` gives its signal, a promise of that, or nothing. `detail` is for `stripsView`,
 * `actions(event)` adds controls to the evidence, and `left` is the signal that the page was left.
 */
export function resultView(first, { excerpt, detail, actions = () => [], left }) {
  const result = { ...first };
  const columns = eventColumns(result);
  const [top, count, about, paper] = [h("div"), h("span.quiet"), h("div"), h("div.paper")];
  const condition = h("div");
  const panel = h("aside.evidence", { "aria-label": "Evidence" });
  const fetched = latest(excerpt);
  const empty = () =>
    result.events.length
      ? "No defect passes these filters."
      : "No defect was found on the track that was assessed.";
  const table = tableView(columns, { label: "Defects", empty, onchoose: choose, signal: left });
  const strips = stripsView(result, { detail, onchoose: reveal });
  const filterBox = h("div");
  const title = h("header", h("h2", "Defects"), count, keysHint([STEP_KEYS]), filterBox);
  const list = h("section.list", title, h("div.split", table.node, panel));
  let [chosen, filters, signal] = [null, null, null];

  function refilter() {
    table.show(result.events.filter(filters.passes));
    const rows = table.rows();
    fill(count, `${number(rows.length)} of ${number(result.events.length)}`);
    choose(
      rows.find((row) => row.position_m === chosen?.position_m && row.rail === chosen.rail) ??
        rows[0],
    );
  }

  async function choose(event) {
    [chosen, signal] = [event, null];
    table.mark(event);
    strips.show(event);
    panel.hidden = !event;
    if (!event) return;
    const zoom = button("Show on the track", () => strips.zoomTo(event));
    const traces = h("div.waiting");
    fill(panel, eventFacts(event, zoom, actions(event)), traces);
    traces.replaceWith(await fetched(event).then((found) => tracesOf(event, found), problem));
  }

  function tracesOf(event, found) {
    if (!found)
      return h(
        "div",
        result.shapes[event.id] && straightedgePlot(result.shapes[event.id]),
        h(
          "p.empty",
          "This file holds the signal of the worst defects only; railsift serve shows it for all.",
        ),
      );
    signal = found;
    return eventTraces(event, found, result);
  }

  function reveal(event) {
    if (!filters.passes(event)) filters.only("");
    choose(event);
    list.scrollIntoView({ block: "nearest" });
    table.node.focus({ preventScroll: true });
  }

  function pick(severity) {
    filters.only(severity);
    list.scrollIntoView({ block: "nearest" });
  }

  function show(next) {
    Object.assign(result, next);
    for (const event of result.events) event.length_m = event.end_m - event.position_m || null;
    filters = filtersView(
      result.events,
      result.severities,
      { Kind: "kind", Rail: "rail" },
      refilter,
      { earlier: filters },
    );
    fill(filterBox, filters.node);
    fill(top, headline(result, { onpick: pick, onchoose: reveal }));
    fill(condition, result.condition && conditionView(result));
    fill(about, findings(result), provenance(result));
    refilter();
  }

  /** Paper cannot scroll or be clicked, so it gets the list in full and the first rows' evidence. */
  function layOutPaper(excerptOf = (event) => event === chosen && signal) {
    const rows = table.rows();
    const shown = [...new Set([chosen, ...rows.slice(0, PRINTED_EXCERPTS)])].filter(
      (e) => e && excerptOf(e),
    );
    const sheet = (event) =>
      h(
        "article.evidence",
        eventFacts(event),
        eventTraces(event, excerptOf(event), result),
      );
    const printed = rows.slice(0, PRINTED_ROWS);
    const all = printed.length === result.events.length;
    fill(
      paper,
      section(
        all
          ? counted(printed.length, "defect")
          : `${number(printed.length)} of ${counted(result.events.length, "defect")}; events.csv has all`,
        filters.describe() && h("p.filtered", `Filtered: ${filters.describe()}.`),
        rows.length ? plainTable(columns, printed) : h("p", empty()),
      ),
      shown.length > 0 && h("section.sheets", h("h2", "Evidence"), shown.map(sheet)),
    );
    about.querySelector("details").open = true;
  }

  show(result);
  return { node: h("div.result", top, strips.node, list, paper, condition, about), show, layOutPaper };
}

function eventColumns({ events, summary, severities }) {
  const measured = (title, name, cell) => ({
    title,
    numeric: true,
    largestFirst: true,
    value: (e) => e[name],
    cell,
  });
  return [
    {
      title: "Severity",
      largestFirst: true,
      value: (e) => severities.indexOf(e.severity),
      cell: (e) => badge(e.severity),
    },
    { title: "Graded by", value: (e) => e.graded_by || null },
    {
      title: "Position (m)",
      numeric: true,
      value: (e) => e.position_m,
      cell: (e) => number(e.position_m, 1),
    },
    ...(events.some((e) => e.address)
      ? [{ title: "Km post", value: (e) => e.km, cell: (e) => e.address }]
      : []),
    { title: "Rail", value: (e) => (e.rail === "unknown" ? e.channels : e.rail) },
    { title: "Kind", value: (e) => e.kind },
    measured("Length (m)", "length_m", (e) => number(e.length_m, 1)),
    measured("Depth (mm)", "depth_mm", (e) => e.depth_text),
    measured(`Peak (${unitName(summary.unit)})`, "peak", peakOf),
    measured("Speed (km/h)", "speed_kmh", (e) => number(e.speed_kmh)),
    measured("Score", "score", (e) => e.score_text),
  ];
}
