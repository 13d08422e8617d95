// A section with a table that can be searched and sorted, and that keeps both while it changes.

import { draftOf } from "../forms.js";
import { button, field, fill, h } from "../views/common/dom.js";
import { number } from "../views/common/format.js";
import { plainTable } from "../views/common/table.js";

/** A date that came without a time stands at midnight, and is shown without one. */
export const moment = (date) =>
  date && new Date(date).toLocaleString("sv").slice(0, 16).replace(" 00:00", "");

/** A column is as for `plainTable`. One without a `value` is neither searched nor sorted by. */
export function listingView(title, label, columns, { empty, actions }) {
  const kept = draftOf(`listing ${label}`);
  const state = { text: "", by: null, falling: false, ...kept.read() };
  const [count, box] = [h("span.quiet"), h("div.scroll.tall.listing")];
  let rows = [];

  function change(changes) {
    kept.write(Object.assign(state, changes));
    draw();
  }

  function heading(column) {
    const isSorted = state.by === column.title;
    const sort = () => change({ by: column.title, falling: isSorted && !state.falling });
    const arrow = isSorted ? (state.falling ? " ↓" : " ↑") : "";
    return column.value ? { ...column, title: button(column.title + arrow, sort) } : column;
  }

  function draw() {
    const wanted = state.text.trim().toLowerCase();
    const has = (row) => (column) => `${column.value?.(row) ?? ""}`.toLowerCase().includes(wanted);
    const shown = rows.filter((row) => columns.some(has(row)));
    const { value } = columns.find((column) => column.title === state.by) ?? {};
    const order = new Intl.Collator(undefined, { numeric: true }).compare;
    const compare = (a, b) => (typeof a === "number" ? a - b : order(a ?? "", b ?? ""));
    if (value) shown.sort((a, b) => (state.falling ? -1 : 1) * compare(value(a), value(b)));
    fill(count, wanted ? `${number(shown.length)} of ` : "", number(rows.length));
    fill(
      box,
      shown.length ? plainTable(columns.map(heading), shown) : h("p.empty", empty(state.text)),
    );
  }

  const oninput = ({ target }) => change({ text: target.value });
  const search = field("Find", h("input", { type: "search", value: state.text, oninput }));
  const header = h("header", h("h2", title), count, h("div.controls", actions, search));
  return {
    node: h("section", { role: "group", "aria-label": label }, header, box),
    show(listed) {
      rows = listed;
      draw();
    },
  };
}
