// The controls that narrow a list.

import { field, h, select } from "./dom.js";

/** `choices` maps a label to the property that it filters on. Values carry over from `earlier`. */
export function filtersView(rows, severities, choices, changed, { earlier, along = "position_m" }) {
  const unit = along.split("_").at(-1);
  const levels = [["", "all"], ["work", "on the work list"], ...severities.toReversed()];
  const severity = select(levels, "");
  const pickers = Object.entries(choices).map(([label, name]) => {
    const values = [...new Set(rows.map((row) => row[name]))].filter(Boolean).sort();
    return { label, name, control: select([["", "all"], ...values], "") };
  });
  const [from, to] = [0, 1].map(() => h("input.short", { type: "number", step: "any" }));
  const node = h(
    "div.controls.filters",
    { oninput: changed },
    field("Severity", severity),
    pickers.map(({ label, control }) => field(label, control)),
    field(`From (${unit})`, from),
    field(`To (${unit})`, to),
  );
  const controls = [...node.querySelectorAll("select, input")];
  earlier?.node.querySelectorAll("select, input").forEach(({ value }, n) => {
    controls[n].value = value;
    if (controls[n].value !== value) controls[n].value = ""; // The new rows hold no such value.
  });
  const severe = (row) =>
    severity.value === "work" ? row.on_work_list : [row.severity, ""].includes(severity.value);
  return {
    node,
    passes: (row) =>
      severe(row) &&
      pickers.every(({ name, control }) => [row[name], ""].includes(control.value)) &&
      !(row[along] < from.valueAsNumber || row[along] > to.valueAsNumber),
    /** Clear every filter but the severity, which becomes this. */
    only(level) {
      for (const control of controls) control.value = "";
      severity.value = level;
      changed();
    },
  };
}
