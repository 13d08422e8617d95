// The files in the app's folder: open one or several, or delete an upload.

import { dialogButton, form } from "../forms.js";
import { announce } from "../notices.js";
import { page, remove } from "../server.js";
import { button, h } from "../views/common/dom.js";
import { counted, figure } from "../views/common/format.js";
import { listingView, moment } from "./listing.js";

const KINDS = { data: "recording", model: "saved model", setup: "setup" };

const sizeOf = ({ bytes }) =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${figure(bytes / 1e6)} MB`;

export function filesView(folder, refresh) {
  let [ticked, resultsOf] = [new Set(), new Map()];
  const open = () => (location.hash = page("open", { path: [...ticked] }));
  const together = button("Open the ticked files", open);

  function tick({ path, kind }) {
    const onchange = ({ target }) => {
      ticked[target.checked ? "add" : "delete"](path);
      together.disabled = !ticked.size;
    };
    const attributes = { type: "checkbox", "aria-label": `Tick ${path}`, onchange };
    return kind === "data" && h("input", { ...attributes, checked: ticked.has(path) });
  }
  const link = ({ path, kind }) =>
    kind === "data" ? h("a", { href: page("open", { path }) }, path) : path;
  const deletion = (file) =>
    file.is_deletable &&
    dialogButton("Delete", (close) => deletionForm(file, resultsOf.get(file.path), close, refresh), {
      class: "link",
      "aria-label": `Delete ${file.path}`,
    });
  const columns = [
    { title: "", cell: tick },
    { title: "File", value: (file) => file.path, cell: link },
    { title: "Kind", value: (file) => KINDS[file.kind] },
    { title: "Results", numeric: true, value: (file) => resultsOf.get(file.path) },
    { title: "Size", numeric: true, value: (file) => file.bytes, cell: sizeOf },
    { title: "Changed", value: (file) => moment(1000 * file.modified_s) },
    { title: "", cell: deletion },
  ];
  const empty = (text) =>
    text
      ? h("a", { href: page("open", { path: text }) }, `Open ${text} all the same`)
      : "There is no recording here yet; upload one.";
  const view = listingView(`In the folder ${folder}`, "Files", columns, { empty, actions: together });

  function show(entries, results) {
    resultsOf = new Map();
    for (const path of results.flatMap((result) => result.paths ?? []))
      resultsOf.set(path, 1 + (resultsOf.get(path) ?? 0));
    ticked = new Set(entries.map((entry) => entry.path).filter((path) => ticked.has(path)));
    together.disabled = !ticked.size;
    together.hidden = entries.filter((entry) => entry.kind === "data").length < 2;
    view.show(entries.filter((entry) => entry.kind in KINDS));
  }
  return { node: view.node, show };
}

function deletionForm({ path }, results, close, refresh) {
  const loss =
    results &&
    ` ${counted(results, "result")} came from it. A result still opens without its recording, ` +
      "but cannot change its rate, explain a score or be added to a line.";
  return form("Delete the file", h("p", `Delete ${path} for good?`, loss), async () => {
    await remove("files", { name: path });
    close();
    await refresh();
    announce(`${path} is deleted.`);
  });
}
