// Adding a run's result to a line, new or existing.

import { checkbox, form, pathsOf } from "../forms.js";
import { get, page, post } from "../server.js";
import { field, h, select } from "../views/common/dom.js";
import { finished } from "../work.js";

export async function lineForm(result, signal) {
  const stores = pathsOf(await get("files"), "line");
  const file = h("input", { name: "file", value: "line.sqlite", required: true });
  const fresh = h("div.rows", { hidden: stores.length > 0 }, field("File of the new line", file));
  const onchange = ({ target }) => {
    fresh.hidden = Boolean(target.value);
    file.disabled = fresh.hidden;
  };
  const lines = select([...stores, ["", "a new line"]], stores[0], { name: "store", onchange });
  const fields = h(
    "div.rows",
    field("Line", lines),
    fresh,
    field("Date of the run", h("input", { name: "date", type: "date" })),
    h("p.quiet", "Without a date, the run takes the day on which its file says that it began."),
    checkbox("Track that does not match the line was relaid", { name: "renewed" }),
  );
  async function add({ store: chosen, file: named, date, renewed }, box) {
    const store = chosen || named;
    const job = await post("line/runs", { store }, { result, date: date || null, renewed });
    await finished(job.id, box, signal);
    location.hash = page("line", { store, added: job.id });
  }
  return form("Add the run", fields, add, { key: `add ${result}` });
}
