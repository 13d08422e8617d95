// The controls that narrow a list.

import { field, fill, h, numberInput, problem, select } from "./dom.js";
import { parseNumber } from "./format.js";

/**
 * `choices` maps a label to the property that it filters on, or else to a list of options, each
 * `[text, test(row)]`. `along` names the properties of a row's two ends, which are in `unit`.
 * Values carry over from `earlier`.
 */
export function filtersView(rows, severities, choices, changed, options = {}) {
  const { earlier, along = ["position_m", "end_m"], unit = "m" } = options;
  const equal = (name) => (value) => [value, (row) => row[name] === value];
  const valuesOf = (name) => [...new Set(rows.map((row) => row[name]))].filter(Boolean).sort();
  const levels = [
    ["on the work list", (row) => row.on_work_list],
    ...severities.toReversed().map(equal("severity")),
  ];
  const pickers = Object.entries({ Severity: levels, ...choices }).map(([label, choice]) => {
    const tests = new Map(Array.isArray(choice) ? choice : valuesOf(choice).map(equal(choice)));
    return { label, tests, control: select([["", "all"], ...tests.keys()], "") };
  });
  const [ends, refusal] = [[numberInput(), numberInput()], h("div")];
  const controls = [...pickers.map(({ control }) => control), ...ends];
  let [from, to] = [null, null];

  /** A text that is no number is marked, and sets no limit. */
  function readEnds() {
    fill(refusal);
    [from, to] = ends.map((input) => {
      input.ariaInvalid = null;
      try {
        return parseNumber(input.value);
      } catch (error) {
        input.ariaInvalid = "true";
        fill(refusal, problem(error));
        return null;
      }
    });
    if (from != null && to != null && from > to) [from, to] = [to, from];
  }

  /** A stretch counts if any of it lies in the range. */
  function overlaps(row) {
    const places = along.map((name) => row[name]);
    return Math.max(...places) >= (from ?? -Infinity) && Math.min(...places) <= (to ?? Infinity);
  }

  function oninput() {
    readEnds();
    changed();
  }

  const node = h(
    "div.controls.filters",
    { oninput },
    pickers.map(({ label, control }) => field(label, control)),
    field(`From (${unit})`, ends[0]),
    field(`To (${unit})`, ends[1]),
    refusal,
  );
  earlier?.node.querySelectorAll("select, input").forEach(({ value }, n) => {
    controls[n].value = value;
    if (controls[n].value !== value) controls[n].value = ""; // The new rows hold no such value.
  });
  readEnds();
  const inUse = () => pickers.filter(({ control }) => control.value);
  return {
    node,
    passes: (row) =>
      overlaps(row) && inUse().every(({ tests, control }) => tests.get(control.value)(row)),
    /** The filters that are in use, in words; empty if there is none. */
    describe: () =>
      [
        ...inUse().map(({ label, control }) => `${label.toLowerCase()} ${control.value}`),
        ...(from == null ? [] : [`from ${from} ${unit}`]),
        ...(to == null ? [] : [`to ${to} ${unit}`]),
      ].join(", "),
    /** Clear every filter but the severity, which becomes this. */
    only(level) {
      for (const control of controls) control.value = "";
      controls[0].value = level;
      oninput();
    },
  };
}
