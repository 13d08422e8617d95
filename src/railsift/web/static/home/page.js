// The first page: upload recordings, watch the work on them, and return to a result.

import { attempt } from "../forms.js";
import { showRefusal } from "../notices.js";
import { get, page, post } from "../server.js";
import { button, h } from "../views/common/dom.js";
import { jobsView } from "../work.js";
import { filesView } from "./files.js";
import { resultsView } from "./results.js";
import { uploadView } from "./uploading.js";

export async function homePage({ choices, signal }) {
  const [results, files] = [resultsView(refresh), filesView(choices.folder, refresh)];
  const jobs = jobsView(["run", "line"], signal, () => refresh().catch(showRefusal));
  const demo = demoOffer();
  async function refresh() {
    const [rows, entries] = await Promise.all([get("results"), get("files")]);
    results.show(rows);
    files.show(entries, rows);
    demo.hidden = rows.length > 0 || entries.some((entry) => entry.kind === "data");
  }
  // The jobs are asked for first, so that one which ends meanwhile is in one list or the other.
  await jobs.start();
  await refresh();
  return [
    h("header.title", h("h1", "Recordings and results")),
    uploadView(refresh, signal),
    demo,
    jobs.node,
    results.node,
    files.node,
  ];
}

function demoOffer() {
  const refusal = h("div");
  const start = async () => (location.hash = page("run", { job: (await post("demo")).id }));
  return h(
    "section.offer",
    h("h2", "No recording at hand?"),
    h("p", "The demo simulates a run with known defects, finds them, and opens the result."),
    button("Try the demo", attempt(refusal, start)),
    refusal,
  );
}
