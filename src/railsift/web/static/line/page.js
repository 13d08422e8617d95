// A line's page: the shared report, with what changes the line. Several lines can be rolled up.

import { exportForm } from "./exporting.js";
import { placeForm } from "./place.js";
import { planningActions } from "./planning.js";
import { deletionForm, runControls, runLink } from "./runs.js";
import { importForm, verdictEntry } from "./verdicts.js";
import { dialogButton } from "../forms.js";
import { announce, showRefusal } from "../notices.js";
import { get, page } from "../server.js";
import { button, fill, h, latest } from "../views/common/dom.js";
import { lineReport } from "../views/line/report.js";
import { linked } from "../views/line/rows.js";

export async function linePage({ search, added, site: named, at = 0, choices, signal }) {
  const stores = search.getAll("store");
  const [news, home] = [h("div.told"), h("div")];
  const load = async () => linked(await get("line", { store: stores }));
  const [loadWhole, loadTables] = [latest(load), latest(load)];
  let [report, view, drawing] = [await load(), null, null];

  /** Notes on what the user just did stay until they are dismissed, or the next change is made. */
  function tell(notes = []) {
    const dismiss = button("Dismiss", () => fill(news), { class: "link" });
    fill(
      news,
      notes.length > 0 &&
        h(
          "div.notice",
          notes.map((note) => h("p", note)),
          dismiss,
        ),
    );
    if (notes.length) news.scrollIntoView({ block: "nearest" });
  }

  /** After a change to the whole line. The chosen site, the filters and the scroll all stay. */
  async function changed(sentence, notes, ...actions) {
    const [before, top] = [view.list.chosen(), scrollY];
    const number = report.lines.indexOf(before?.owner);
    report = await loadWhole();
    if (signal.aborted) return sentence && announce(sentence);
    draw(report.lines[number]?.sites.get(before.site));
    scrollTo(0, top);
    tell(notes ?? []);
    if (sentence) announce(sentence, ...actions);
  }

  /** After a change to one site. Its row changes at once, and the other parts follow. */
  function siteChanged(site, now) {
    // If the page was drawn afresh while the verdict was on its way, `site` is no longer on it.
    if (!report.lines.includes(site.owner)) return changed().catch(showRefusal);
    view.list.redraw(Object.assign(site, now));
    const asked = report;
    const follow = ({ tables, lines }) => {
      if (report !== asked) return;
      // A run may have been added meanwhile, and its rows would name sites that this page lacks.
      const namesIn = (own) => own.map((line) => [...line.sites.keys()].sort()).join(";");
      if (namesIn(lines) !== namesIn(report.lines)) return changed();
      for (const [name, rows] of Object.entries(tables)) {
        for (const row of rows) row.owner = report.lines[lines.indexOf(row.owner)];
        report.tables[name] = rows;
      }
      view.redraw();
    };
    view.redraw();
    loadTables().then(follow).catch(showRefusal);
  }

  function draw(start) {
    drawing?.abort();
    drawing = new AbortController();
    const own = AbortSignal.any([signal, drawing.signal]);
    const [line] = report.lines;
    const list = () => view.list;
    const entry = verdictEntry(report, { list, siteChanged, folder: choices.folder, signal: own });
    const actions = {
      ...entry.actions,
      ...planningActions(report, changed),
      run: (run) => runControls(run, changed),
      runName: runLink,
      chosen(site) {
        entry.show(site);
        const at = report.lines.indexOf(site?.owner);
        const address = page("line", { store: stores, site: site?.site, at: at > 0 ? at : null });
        if (!signal.aborted) history.replaceState(null, "", address);
      },
    };
    const isOne = report.lines.length === 1;
    const controls = [
      dialogButton("Import verdicts", (close) => importForm(report, close, changed)),
      dialogButton("Export", () => exportForm(report, view.list.table.rows())),
      button("Print", () => print()),
      isOne && dialogButton("Name and place", (close) => placeForm(line, close, changed)),
      isOne && dialogButton("Delete", () => deletionForm(line, entry.forgetDrafts)),
    ];
    view = lineReport(report, {
      evidenceOf: (site) => get(`line/sites/${site.site}`, { store: site.owner.path }),
      tiles: choices.tiles,
      signal: own,
      earlier: view,
      start,
      controls,
      actions,
    });
    view.node.querySelector(".contents").after(news);
    fill(home, view.node);
  }

  if (added) tell(await get(`line/additions/${added}`).then(notRepeated, () => []));
  draw(report.lines[at]?.sites.get(named));
  return home;

  function notRepeated(notes) {
    return notes.filter((note) => !report.lines[0].notes.some((own) => own.includes(note)));
  }
}
