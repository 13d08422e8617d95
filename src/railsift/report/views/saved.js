// The saved report: the shared views, fed from the JSON in the page itself.

import { revived } from "./common/data.js";
import { button, fill, h } from "./common/dom.js";
import { resultView } from "./result.js";

const saved = revived(document.getElementById("result").textContent);
const savedExcerpt = (event) => saved.excerpts[event.id];
const savedView = resultView(saved, { excerpt: savedExcerpt });
addEventListener("beforeprint", () => savedView.layOutPaper(savedExcerpt));
fill(
  document.querySelector("main"),
  h(
    "header.title",
    h("h1", saved.summary.input.name),
    h("span.quiet", "Track defect report"),
    h(
      "div.controls",
      button("Print", () => print()),
    ),
  ),
  savedView.node,
);
