// Several files at once: which are runs, which are parts of one, and which were recorded beside one.

import { button, h, select } from "../views/common/dom.js";
import { plainTable } from "../views/common/table.js";

const USES = [
  ["run", "a run"],
  ["part", "the next part of the run above"],
  ["with", "recorded beside the run above, such as by a receiver"],
  ["with all", "recorded beside every run"],
];

/** `files` are pairs of a path and its use. */
export function filesView(files, reopen) {
  const isOwn = (use) => ["run", "part"].includes(use);
  function useAll(later) {
    const first = files.findIndex(([, use]) => isOwn(use));
    const useOf = (use, n) => (isOwn(use) ? (n === first ? "run" : later) : use);
    reopen({ files: files.map(([path, use], n) => [path, useOf(use, n)]) });
  }
  function picker([path, use], n) {
    const onchange = ({ target }) => reopen({ files: files.with(n, [path, target.value]) });
    return select(USES, use, { "aria-label": `Use of ${path}`, onchange });
  }
  function actions(file, n) {
    const link = (text, label, listed) =>
      button(text, () => reopen({ files: listed }), { class: "link", "aria-label": label });
    // The first place is always a run's, so two parts that change places exchange their uses.
    const above = files[n - 1];
    const keepsUse = n > 0 && isOwn(file[1]) && isOwn(above[1]);
    const pair = keepsUse ? [[file[0], above[1]], [above[0], file[1]]] : [file, above];
    return h(
      "span.actions",
      n > 0 && link("Move up", `Move up ${file[0]}`, files.toSpliced(n - 1, 2, ...pair)),
      link("Leave out", `Leave out ${file[0]}`, files.toSpliced(n, 1)),
    );
  }
  const columns = [
    { title: "File", value: ([path]) => path },
    { title: "Use as", value: (file) => picker(file, files.indexOf(file)) },
    { title: "", value: (file) => actions(file, files.indexOf(file)) },
  ];
  const all =
    files.filter(([, use]) => isOwn(use)).length > 1 &&
    h(
      "div.controls",
      button("Separate runs", () => useAll("run")),
      button("Parts of one run", () => useAll("part")),
    );
  return h(
    "section",
    h("header", h("h2", "Files"), all),
    h("div.scroll.short.listing", plainTable(columns, files)),
  );
}
