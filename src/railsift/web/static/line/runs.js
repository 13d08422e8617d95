// Mending a line's runs: correcting a date, removing a run, or deleting the whole line.

import { dialogButton, fieldError, form } from "../forms.js";
import { showRefusal } from "../notices.js";
import { page, post, remove } from "../server.js";
import { button, field, h } from "../views/common/dom.js";
import { counted } from "../views/common/format.js";

/** A run leads to its result, if the app has one stored. */
export function runLink(run, label) {
  const id = run?.owner.results[run.run];
  return id ? h("a", { href: page("run", { id }), title: "Open its result" }, label) : label;
}

export const runControls = (run, changed) => [
  dialogButton("Set date", (close) => dateForm(run, close, changed), { class: "link" }),
  dialogButton("Remove", (close) => removalForm(run, close, changed), { class: "link" }),
];

function dateForm(run, close, changed) {
  const input = h("input", { name: "date", type: "date", required: true, value: run.date ?? "" });
  const redate = async (date, ...actions) => {
    await post(`line/runs/${run.run}/date`, { store: run.owner.path }, { date });
    close();
    await changed(`${run.name} is dated ${date}.`, [], ...actions);
  };
  const undo = run.date && button("Undo", () => redate(run.date).catch(showRefusal));
  return form("Save the date", field(`Date of ${run.name}`, input), ({ date }) =>
    redate(date, undo),
  );
}

function removalForm(run, close, changed) {
  const question =
    `Take ${run.name} out of ${run.owner.name}, as if it had never been added? ` +
    "Sites keep their names and verdicts, and the recording stays.";
  return form("Remove the run", h("p", question), async () => {
    const notes = await remove(`line/runs/${run.run}`, { store: run.owner.path });
    close();
    await changed(`${run.name} is removed.`, notes);
  });
}

/** Verdicts cannot be had again from the recordings, so the line's name must be typed. */
export function deletionForm(line, forgetDrafts) {
  const judged = [...line.sites.values()].filter((site) => site.verdict).length;
  const fields = h(
    "div.rows",
    h(
      "p",
      `This deletes ${line.path} for good, with its ${counted(line.runs.length, "run")}, its ` +
        `${counted(line.sites.size, "site")} and the verdicts on ${judged} of them. ` +
        "The recordings and their results stay.",
    ),
    field(`Type ${line.name} to confirm`, h("input", { name: "name", autocomplete: "off" })),
  );
  return form("Delete the line", fields, async ({ name }) => {
    if (name.trim() !== line.name.trim()) throw fieldError("name", "that is not the line's name");
    await remove("line", { store: line.path });
    forgetDrafts(line);
    location.replace(page("lines"));
  });
}
