// The list of stored results.

import { deleteButton, renameButton } from "../result/keeping.js";
import { page } from "../server.js";
import { badge, fill, h } from "../views/common/dom.js";
import { counted, number } from "../views/common/format.js";
import { listingView, moment } from "./listing.js";

export function resultsView(refresh) {
  const name = (row) =>
    row.problem
      ? h("span.unsaved", row.problem)
      : [
          h("a", { href: page("run", { id: row.id }) }, row.name),
          !row.is_own && h("span.quiet", ` in ${row.id}`),
        ];
  const actions = (row) =>
    row.is_own &&
    h(
      "span.actions",
      !row.problem && renameButton(row, refresh, { class: "link" }),
      deleteButton(row, refresh, { class: "link" }),
    );
  const columns = [
    { title: "Result", value: (row) => `${row.name} ${row.input ?? ""}`, cell: name },
    { title: "Defects", value: (row) => row.events, cell: defectsOf },
    { title: "km", numeric: true, value: (row) => row.km, cell: (row) => number(row.km, 2) },
    { title: "Assessed", numeric: true, value: (row) => row.share_assessed, cell: (r) => r.assessed },
    { title: "Recorded", value: (row) => moment(row.recorded) },
    { title: "Train", value: (row) => row.train },
    { title: "Detector", value: (row) => row.detector },
    { title: "Rate", numeric: true, value: (row) => row.rate },
    { title: "Scanned", value: (row) => moment(row.scanned) },
    { title: "", cell: actions },
  ];
  const view = listingView("Results", "Results", columns, {
    empty: () => "No result has that text.",
  });
  return {
    node: view.node,
    show(rows) {
      view.node.hidden = !rows.length;
      view.show(rows);
    },
  };
}

function defectsOf({ problem, events, severities, doubts }) {
  if (problem) return null;
  const counts = Object.entries(severities ?? {})
    .filter(([, count]) => count)
    .reverse()
    .map(([severity, count]) => [fill(badge(severity), `${number(count)} ${severity}`), " "]);
  return [
    counts.length ? counts : `${number(events)} `,
    doubts > 0 && h("b.unsaved.whole", counted(doubts, "doubt")),
  ];
}
