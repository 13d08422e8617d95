// A file in which the train reverses: scan each of its journeys, one of them, or the whole.

import { draftOf } from "../forms.js";
import { field, fill, h, select } from "../views/common/dom.js";
import { joined, number } from "../views/common/format.js";

/** It opens with the choice of an `earlier` result, if there is one. */
export function journeysView(key, earlier) {
  const [node, draft] = [h("div.controls.fields", { hidden: true }), draftOf(key)];
  const before = earlier?.is_own ? `${earlier.journey ?? "whole"}` : "each";
  let picker = null;

  const describe = (journey) =>
    joined(
      `only journey ${journey.number}: ${number(journey.length_m / 1000, 2)} km`,
      journey.start_s > 0 && `from minute ${number(journey.start_s / 60, 1)}`,
      journey.backwards && "run backwards",
    );

  function show({ journeys = [] }) {
    const options = [
      ["each", `all ${journeys.length}, each as a result of its own`],
      ...journeys.map((journey) => [`${journey.number}`, describe(journey)]),
      ["whole", "the whole file as one run"],
    ];
    const onchange = () => draft.write(picker.value);
    picker = select(options, draft.read() ?? before, { onchange });
    node.hidden = !journeys.length;
    fill(node, h("span", "The train reverses in this file."), field("Journey", picker));
  }

  function chosen() {
    if (node.hidden || picker.value === "whole") return null;
    return picker.value === "each" ? "each" : Number(picker.value);
  }
  return { node, show, chosen };
}
