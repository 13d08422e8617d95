// Before a scan: say what the files are, confirm their channels, and choose a detector.

import { dialogButton, draftOf, form, keepDraft, pathsOf } from "../forms.js";
import { get, page, post } from "../server.js";
import { fill, h, waiting } from "../views/common/dom.js";
import { counted } from "../views/common/format.js";
import { finished } from "../work.js";
import { channelsView } from "./channels.js";
import { detectorView } from "./detector.js";
import { filesView } from "./files.js";
import { journeysView } from "./journeys.js";
import { setupForm, setupView } from "./setups.js";

export async function openPage({ search, setup, encoding, result, ...visit }) {
  const { box, signal, choices, reload } = visit;
  const paths = search.getAll("path");
  fill(box, waiting(`Reading ${paths[0]}`));
  const [sheet, entries, earlier] = await Promise.all([
    post("sheet", null, { paths, uses: search.getAll("use"), setup, encoding, result }),
    get("files"),
    result && get("result", { id: result }),
  ]);
  const { files, opening } = sheet;

  /** These choices decide which channels there are, so they live in the address. */
  function reopen(changes) {
    const { files: listed = files, ...rest } = { setup, encoding, result, ...changes };
    const [path, use] = [0, 1].map((n) => listed.map((file) => file[n]));
    location.replace(page("open", { path, use, ...rest }));
  }
  const runs = files.filter(([, use]) => use === "run").length;
  const title = files[1] ? `${counted(files.length, "file")}, ${counted(runs, "run")}` : paths[0];
  const setups = setupView(sheet, earlier && setup === undefined, reopen);
  const top = [
    h("header.title", h("h1", title), h("span.quiet", sheet.format), h("span")),
    files[1] && filesView(files, reopen),
  ];
  if (sheet.problem) {
    const refusal = h("p.problem", { role: "alert" }, sheet.problem);
    return [top, h("section", h("header", h("h2", "Channels"), setups.controls), refusal)];
  }

  const ask = (path, more) => post(path, null, { files, opening, ...more });
  const subject = JSON.stringify([paths.toSorted(), result]);
  const journeys = journeysView(`journey ${subject}`, earlier);
  const channels = channelsView(sheet, choices, { ask, onchecked: journeys.show, left: signal });
  const detector = detectorView(choices, pathsOf(entries, "model"), earlier);
  const keyOf = (path) => `channels ${subject} ${path || ""} ${opening.encoding}`;
  keepDraft(channels.node, keyOf(sheet.setup));
  keepDraft(detector.node, `detector ${subject}`);
  channels.check();

  /** The new setup holds all that was typed, so the form starts again from it. */
  function openSaved(path) {
    for (const own of [sheet.setup, path]) draftOf(keyOf(own)).forget();
    if (path === setup && encoding === undefined) reload();
    else reopen({ setup: path, encoding: undefined });
  }
  const saving = dialogButton("Save as a setup", () =>
    setupForm(channels, setups.name, ask, openSaved),
  );
  const reading = h(
    "section",
    h(
      "header",
      h("h2", runs > 1 ? "Channels of every run, shown for the first" : "Channels"),
      h("div.controls.fields", setups.controls, saving),
    ),
    setups.notes,
    channels.node,
    journeys.node,
  );

  async function start(_, status) {
    const train = setups.name ?? (setup === undefined ? earlier?.train : null);
    const order = { table: channels.table(), train, ...detector.order() };
    await channels.settled(); // Only the check tells whether there are several journeys.
    signal.throwIfAborted();
    order.journey = journeys.chosen();
    const [job, other] = await ask("runs", order).catch(detector.rethrow);
    if (other) location.hash = page("");
    else location.hash = page("run", { id: (await finished(job.id, status, signal)).result });
  }
  const label = runs > 1 ? `Find defects in ${runs} runs` : "Find defects";
  return [top, form(label, [reading, h("section", h("h2", "Detector"), detector.node)], start)];
}
