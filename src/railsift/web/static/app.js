// The address after # names a page and its arguments, so Back and Reload work everywhere.

import { comparePage, comparisonPage } from "./compare.js";
import { homePage } from "./home/page.js";
import { linesPage } from "./line/list.js";
import { linePage } from "./line/page.js";
import { clearNews } from "./notices.js";
import { openPage } from "./open/page.js";
import { runPage } from "./result/page.js";
import { get } from "./server.js";
import { fill, h, problem, waiting } from "./views/common/dom.js";

const PAGES = new Map([
  ["open", openPage],
  ["run", runPage],
  ["compare", comparePage],
  ["comparison", comparisonPage],
  ["lines", linesPage],
  ["line", linePage],
]);
let visit = new AbortController();

/** A page gets its arguments, a box to show progress in, and a signal that it has been left. */
async function route() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  clearNews();
  const [path, query] = location.hash.slice(2).split("?");
  const name = PAGES.has(path) ? path : "home";
  for (const link of document.querySelectorAll("nav [data-pages]")) {
    link.ariaCurrent = link.dataset.pages.split(" ").includes(name) ? "page" : null;
  }
  const box = h("div", waiting("Loading"));
  fill(document.querySelector("main"), box);
  scrollTo(0, 0);
  try {
    const search = new URLSearchParams(query);
    const given = { ...Object.fromEntries(search), search, box, signal, reload: route };
    fill(box, await (PAGES.get(name) ?? homePage)({ ...given, choices: await get("choices") }));
  } catch (error) {
    fill(box, problem(error), h("p.empty", h("a", { href: "#/" }, "Back to the recordings")));
  }
}

addEventListener("hashchange", route);
route();
