// The folder's lines, each with how it stands. Several can be opened as one report.

import { pathsOf } from "../forms.js";
import { get, page } from "../server.js";
import { badge, button, fill, h } from "../views/common/dom.js";
import { number } from "../views/common/format.js";
import { plainTable } from "../views/common/table.js";

export async function linesPage() {
  const paths = pathsOf(await get("files"), "line");
  const title = h("h1", "Lines");
  if (!paths.length) {
    const how =
      "A line follows each defect over many runs. To start one, open a recording, find its " +
      "defects, and choose Add to a line.";
    return [h("header.title", title), h("section", h("p.empty", how))];
  }
  const ticked = new Set();
  const open = () => (location.hash = page("line", { store: [...ticked] }));
  const together = button("Open the ticked lines together", open, { disabled: true });
  function tick(path) {
    const onchange = ({ target }) => {
      ticked[target.checked ? "add" : "delete"](path);
      together.disabled = ticked.size < 2;
    };
    return h("input", { type: "checkbox", "aria-label": `Tick ${path}`, onchange });
  }
  // Each store is read by itself, so that one which is long, busy or damaged holds up no other.
  const summaries = new Map(paths.map((store) => [store, get("line/summary", { store })]));
  const told = (title, cell, refused = () => "") => ({
    title,
    value(path) {
      const box = h("span");
      summaries
        .get(path)
        .then(cell, refused)
        .then((contents) => fill(box, contents));
      return box;
    },
  });
  const columns = [
    ...(paths.length > 1 ? [{ title: "", value: tick }] : []),
    { title: "File", value: (store) => h("a", { href: page("line", { store }) }, store) },
    told(
      "Line",
      (line) => line.name,
      (error) => h("span.unsaved", error.message),
    ),
    told("Runs", (line) => number(line.runs)),
    told("Newest run", (line) => line.newest),
    told("On the work list", workOf),
  ];
  return [
    h("header.title", title, paths.length > 1 && together),
    h("section", h("div.scroll.lines", plainTable(columns, paths))),
  ];
}

function workOf({ open, runs }) {
  const counts = Object.entries(open).map(([severity, count]) =>
    h("span.whole", `${number(count)} `, badge(severity), " "),
  );
  return counts.length ? counts : runs ? "none" : "no track is assessed";
}
