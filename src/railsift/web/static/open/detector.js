// The detector or saved model of a scan, its rate, and any other setting.

import { fieldError, numberIn } from "../forms.js";
import { field, h, numberInput, select } from "../views/common/dom.js";
import { parseNumber } from "../views/common/format.js";

const RATE = "false_alarms_per_100km";

/** It opens with the choices of an `earlier` result, if there is one. */
export function detectorView(choices, models, earlier) {
  const { settings, detectors, descriptions, learners } = choices;
  const { detector, features, [RATE]: rate, ...others } = earlier?.changes ?? {};
  const lost = earlier?.model && !models.includes(earlier.model);
  const saved = lost ? `${earlier.id}/model.railsift` : earlier?.model;
  const options = [
    ...detectors.map((name) => [name, `${name}: ${descriptions[name]}`]),
    ...[...models, ...(lost ? [saved] : [])].map((path) => [`/${path}`, `saved model: ${path}`]),
  ];
  const first = saved ? `/${saved}` : (detector ?? settings.detector);
  const picker = select(options, first, { name: "detector", onchange: () => adapt() });
  const featureSet = select(choices.features, features ?? settings.features, { name: "features" });
  const featureField = field("Features", featureSet);
  const rateInput = numberInput(RATE, rate);
  const lines = Object.entries(others).map(([name, value]) => `${name} = ${value ?? "none"}`);
  const example = `severity.force_kn.alert = ${settings.severity.force_kn.alert}`;
  const more = h(
    "textarea",
    { name: "more", rows: 3, placeholder: example, "aria-label": "Other settings" },
    lines.join("\n"),
  );
  const model = () => (picker.value.startsWith("/") ? picker.value.slice(1) : null);
  const details = h(
    "details",
    { open: lines.length > 0 },
    h("summary", "Other settings"),
    h("p.quiet", "One NAME = VALUE a line. The end of every report lists the names."),
    more,
  );
  more.onchange = () => (details.open = true); // A setting that is restored must not act unseen.
  function adapt() {
    featureField.hidden = !learners.includes(picker.value);
    rateInput.placeholder = model() ? "as saved" : settings[RATE];
  }
  adapt();

  function order() {
    const changes = model() ? {} : { detector: picker.value };
    if (!featureField.hidden) changes.features = featureSet.value;
    if (numberIn(rateInput) !== null) changes[RATE] = numberIn(rateInput);
    return { model: model(), changes: { ...changes, ...parseSettings(more.value) } };
  }

  /** A refused setting that has no field of its own was typed under Other settings. */
  function rethrow(error) {
    const isTyped = (name) => error.message.includes(name);
    if (!Object.keys(parseSettings(more.value)).some(isTyped)) throw error;
    throw fieldError("more", error.message.replace(/\.$/, ""));
  }
  const node = h(
    "fieldset",
    h(
      "div.controls.fields",
      field("Detector", picker),
      featureField,
      field("False alarms per 100 km", rateInput),
    ),
    details,
  );
  return { node, order, rethrow };
}

function parseSettings(text) {
  const changes = {};
  for (const line of text.split("\n").filter((own) => own.trim())) {
    const [, name, value] = line.match(/^\s*([^=\s]+)\s*=\s*(.*\S)/) ?? [];
    if (!value) throw fieldError("more", `write each as NAME = VALUE, not ${line.trim()}`);
    try {
      const isDecimal = /^-?\d+,\d+$/.test(value);
      changes[name] = /^none$/i.test(value) ? null : isDecimal ? parseNumber(value) : value;
    } catch (error) {
      throw fieldError("more", error.message.slice(0, -1));
    }
  }
  return changes;
}
