// The saved line report: the shared views, fed from the JSON in the page itself.

import { revived } from "../common/data.js";
import { button, fill } from "../common/dom.js";
import { linked } from "./rows.js";
import { lineReport } from "./report.js";

const report = linked(revived(document.getElementById("result").textContent));
const view = lineReport(report, {
  evidenceOf: (site) => site.owner.evidence[site.site],
  controls: button("Print", () => print()),
});
fill(document.querySelector("main"), view.node);
