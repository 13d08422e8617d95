// A stored result: the shared views, with zoom, the false-alarm rate, downloads and the way to a line.

import { attempt, dialogButton } from "../forms.js";
import { moment } from "../home/listing.js";
import { lineForm } from "../line/adding.js";
import { download, get, page } from "../server.js";
import { button, fill, h } from "../views/common/dom.js";
import { joined } from "../views/common/format.js";
import { resultView } from "../views/result.js";
import { finished, isRunning } from "../work.js";
import { explanation } from "./explaining.js";
import { deleteButton, renameButton } from "./keeping.js";
import { rateControl } from "./rate.js";

/** With a `job` in place of an `id`, it waits for that job's result. */
export async function runPage({ id, job, box, signal, choices }) {
  if (job) return location.replace(page("run", { id: (await finished(job, box, signal)).result }));
  const changing = (await get("jobs")).filter((own) => own.subject === id && isRunning(own));
  for (const own of changing) await finished(own.id, box, signal);
  let [about, shown] = await Promise.all([get("result", { id }), get("result/view", { id })]);

  const status = h("div");
  const canExplain = about.is_own && choices.explained.includes(about.detector);
  const wheelOf = (event) => shown.summary.channels.findIndex((c) => c.name === event.seen_by[0]);
  const storedExcerpt = (event) =>
    about.is_own &&
    get("result/excerpt", {
      id,
      middle_m: (event.position_m + event.end_m) / 2,
      wheel: wheelOf(event),
    });
  const view = resultView(shown, {
    excerpt: (event) => shown.excerpts[event.id] ?? storedExcerpt(event),
    detail: about.is_own && (([start_m, end_m]) => get("result/zoom", { id, start_m, end_m })),
    left: signal,
    actions: (event) =>
      event.is_impact &&
      canExplain &&
      dialogButton("Explain the score", (_, closed) => explanation(id, event, closed)),
  });
  const printedExcerpt = (event) => shown.excerpts[event.id];
  addEventListener("beforeprint", () => view.layOutPaper(printedExcerpt), { signal });

  const rateShown = () => shown.summary.settings.false_alarms_per_100km;
  async function reload() {
    const next = await get("result/view", { id });
    return () => view.show((shown = next));
  }
  const rate = rateControl(id, choices.rates, { rateShown, reload, status, dimmed: view.node });
  // A server that was killed while it wrote another rate may have left files of both.
  if (about.is_own && (about.is_half_written || about.rate !== rateShown())) rate.set(rateShown());

  /** A dialog that names the rate waits until the list is at the slider's. */
  const whenSettled = (contents) => (close, closed) => rate.settled().then(() => contents(closed));
  function downloads() {
    const [refusal, at] = [h("div"), rateShown()];
    const save = (name) => () => download("GET", "result/file", { id, name, rate: at });
    const buttons = about.downloads.map((name) => button(name, attempt(refusal, save(name))));
    return [
      h("p", `At ${at} false alarms per 100 km.`),
      h("div.controls.fields", buttons),
      h("p.quiet.fields", `The files are in the app's folder too, under ${id}.`),
      refusal,
    ];
  }
  async function scanAgain() {
    location.hash = page("open", { ...(await get("result/files", { id })), result: id });
  }

  const title = h("h1", about.name);
  const controls = h(
    "div.controls",
    about.is_own && [
      rate.node,
      dialogButton(
        "Add to a line",
        whenSettled(() => lineForm(id, signal)),
      ),
    ],
    dialogButton("Download", whenSettled(downloads)),
  );
  const keeping = h(
    "div.controls.actions",
    button("Scan again", attempt(status, scanAgain), { class: "link" }),
    about.is_own && [
      renameButton(about, () => fill(title, about.name), { class: "link" }),
      deleteButton(about, () => location.replace(page("")), { class: "link" }),
    ],
  );
  return [
    h("header.title.sticky", title, controls),
    h("header.about", h("p.quiet", describe(about)), keeping),
    status,
    view.node,
  ];
}

function describe({ id, is_own, input, recorded, train, scanned, detector, rate }) {
  const facts = joined(
    input,
    recorded && `recorded ${moment(recorded)}`,
    train && `train ${train}`,
    `scanned ${moment(scanned)} by ${detector}`,
  );
  if (is_own) return facts;
  return (
    `${facts} at ${rate} false alarms per 100 km. It was written to ${id} outside the app, so ` +
    "scan it again to zoom to single samples, move the rate or add it to a line."
  );
}
