// A sortable table that is driven by mouse or keys, and lays out only the rows scrolled to.

import { button, fill, h } from "./dom.js";
import { onKeys } from "./keys.js";

const LAID_OUT = 200;
const USUAL_ROW_PX = 29;
const STEPS = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };
const LEAPS = { PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };
export const STEP_KEYS = [["↑", "↓"], "previous and next"];

/** A column has `title`, `value(row)` to sort by, and optionally `cell(row)` and `numeric`. */
export function plainTable(columns, rows) {
  const head = columns.map((column) => h(column.numeric ? "th.n" : "th", column.title));
  return h(
    "table",
    h("thead", h("tr", head)),
    h(
      "tbody",
      rows.map((row) => rowOf(columns, row)),
    ),
  );
}

const rowOf = (columns, row) =>
  h(
    "tr",
    columns.map((column) => h(column.numeric ? "td.n" : "td", (column.cell ?? column.value)(row))),
  );

/**
 * The arrows, J and K step through it from anywhere on the page, until `signal` aborts.
 * `rowClass(row)` may give a row a class.
 */
export function tableView(columns, { label, empty, onchoose, rowClass, signal }) {
  let [given, rows, chosen, sorted, falling, first] = [[], [], null, null, false, 0];
  const [head, body, foot] = [h("tr"), h("tbody"), h("div.foot")];
  const table = h("table.choosable", h("thead", head), body);
  const node = h("div.scroll", { tabindex: 0, role: "group", "aria-label": label }, table, foot);
  const rowPx = () => body.getBoundingClientRect().height / body.children.length || USUAL_ROW_PX;

  function heading(column) {
    const order = column === sorted && (falling ? "descending" : "ascending");
    const sort = () => {
      falling = column === sorted ? !falling : Boolean(column.largestFirst);
      sorted = column;
      draw();
      head.children[columns.indexOf(column)].firstChild.focus();
    };
    return h(column.numeric ? "th.n" : "th", { "aria-sort": order }, button(column.title, sort));
  }

  function compare(one, other) {
    const [a, b] = [sorted.value(one), sorted.value(other)];
    if (a == null || b == null) return (a == null) - (b == null);
    return (falling ? -1 : 1) * (typeof a === "string" ? a.localeCompare(b) : a - b);
  }

  function lineOf(row) {
    const line = rowOf(columns, row);
    line.className = rowClass?.(row) || "";
    if (row === chosen) line.ariaSelected = "true";
    return line;
  }

  /** Lay out the rows around this one. Empty space stands for the others, which are all as high. */
  function layOut(index) {
    first = Math.max(Math.min(index - LAID_OUT / 2, rows.length - LAID_OUT), 0);
    fill(body, rows.slice(first, first + LAID_OUT).map(lineOf));
    const height = rowPx();
    table.style.marginTop = `${first * height}px`;
    foot.style.paddingTop = `${(rows.length - first - body.children.length) * height}px`;
  }

  function draw() {
    rows = sorted ? given.toSorted(compare) : given;
    fill(head, columns.map(heading));
    fill(foot, !rows.length && h("p.empty", empty()));
    layOut(rows.indexOf(chosen));
    node.scrollTop = 0;
    mark(chosen);
  }

  function mark(row) {
    chosen = row;
    body.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    const index = rows.indexOf(row);
    if (index < 0) return;
    if (!body.children[index - first]) layOut(index);
    const line = body.children[index - first];
    line.ariaSelected = "true";
    const top = table.offsetTop + line.offsetTop;
    const lowest = top + line.offsetHeight - node.clientHeight;
    node.scrollTop = Math.min(Math.max(node.scrollTop, lowest), top - head.offsetHeight);
  }

  function step(by) {
    const row = rows[Math.min(Math.max(rows.indexOf(chosen) + by, 0), rows.length - 1)];
    if (row) onchoose(row);
  }

  body.onclick = ({ target }) => onchoose(rows[first + target.closest("tr").sectionRowIndex]);
  node.onscroll = () => {
    const middle = Math.round((node.scrollTop + node.clientHeight / 2) / rowPx());
    const strayed = Math.abs(middle - first - LAID_OUT / 2) > LAID_OUT / 4;
    const isLastWindow = middle < first + LAID_OUT / 2 ? !first : first + LAID_OUT >= rows.length;
    if (strayed && !isLastWindow) layOut(middle);
  };
  // The table has no size until it is on the page, so only then can it scroll to the chosen row.
  const placed = new ResizeObserver(() => {
    if (!node.clientHeight) return;
    placed.disconnect();
    layOut(rows.indexOf(chosen));
    mark(chosen);
  });
  placed.observe(node);
  onKeys((event) => {
    // Outside the table, the leaping keys scroll the page as usual.
    const by = STEPS[event.key] ?? (node.contains(event.target) && LEAPS[event.key]);
    if (!by) return;
    event.preventDefault();
    step(by);
  }, signal);
  return {
    node,
    mark,
    step,
    rows: () => rows,
    /** After a row's values changed. It keeps its place, so that the list stays still. */
    redraw: (row) => body.children[rows.indexOf(row) - first]?.replaceWith(lineOf(row)),
    show(listed) {
      given = listed;
      draw();
    },
  };
}
