// Before a run: confirm the channels and units, and choose a detector or a saved model.

import { channelsView } from "./channels.js";
import { get, page, post } from "./server.js";
import { field, fill, h, section, select, waiting } from "./views/dom.js";
import { joined, number } from "./views/format.js";
import { form, pathsOf } from "./forms.js";
import { numberInput } from "./views/dom.js";

export async function openPage({ path, setup, box, choices }) {
  fill(box, waiting(`Reading ${path}`));
  const file = { path, setup: setup || null };
  const [info, files] = await Promise.all([post("info", null, file), get("files")]);
  const channels = channelsView(info, choices.units);
  const detector = detectorView(choices, pathsOf(files, "model"));
  const onchange = ({ target }) => (location.hash = page("open", { path, setup: target.value }));
  const setups = pathsOf(files, "setup");
  const about = joined(
    info.format,
    info.rate_hz && `${number(info.rate_hz)} Hz`,
    info.duration_s && `${number(info.duration_s, 1)} s`,
    info.length_m && `${number(info.length_m / 1000, 2)} km`,
  );
  const reading = section(
    "Channels and units",
    channels.node,
    h(
      "div.controls.fields",
      field("Sample rate, in place of time (Hz)", numberInput("rate_hz")),
      setups.length > 0 &&
        field("Setup file", select([["", "none"], ...setups], setup, { onchange })),
    ),
    info.notes.map((note) => h("p.notice", note)),
    info.problem &&
      h("p.notice", `The file does not settle everything, so complete the table. ${info.problem}`),
  );

  async function start(values) {
    const chosen = { ...file, ...channels.reading(), rate_hz: values.rate_hz || null };
    if (chosen.rate_hz && chosen.time === "none") delete chosen.time;
    const job = await post("runs", null, { reading: chosen, ...detector.order(values) });
    location.hash = page("run", { id: job.id });
  }
  return [
    h("header.title", h("h1", path), h("span.quiet", about), h("span")),
    form("Find defects", [reading, detector.node], start),
  ];
}

function detectorView({ settings, detectors, descriptions, learners, features }, models) {
  const options = [
    ...detectors.map((name) => [name, `${name}: ${descriptions[name]}`]),
    ...models.map((path) => [`/${path}`, `saved model: ${path}`]),
  ];
  const picker = select(options, settings.detector, { onchange: () => adapt() });
  const featureSet = field("Features", select(features, settings.features, { name: "features" }));
  const rate = numberInput("false_alarms_per_100km");
  const model = () => (picker.value.startsWith("/") ? picker.value.slice(1) : null);
  const more = h("textarea", {
    rows: 3,
    placeholder: `severity.force_kn.alert = ${settings.severity.force_kn.alert}`,
  });
  function adapt() {
    featureSet.hidden = !learners.includes(picker.value);
    rate.placeholder = model() ? "as saved" : settings.false_alarms_per_100km;
  }
  adapt();

  function order(values) {
    const changes = model() ? {} : { detector: picker.value };
    if (learners.includes(picker.value)) changes.features = values.features;
    if (rate.value) changes.false_alarms_per_100km = rate.value;
    for (const line of more.value.split("\n").filter((text) => text.trim())) {
      const [name, value] = line.split("=").map((part) => part.trim());
      if (!value) throw new Error(`Write each setting as NAME = VALUE, not ${line}.`);
      changes[name] = value.toLowerCase() === "none" ? null : value;
    }
    return { model: model(), changes };
  }
  const node = section(
    "Detector",
    h(
      "div.controls.fields",
      field("Detector", picker),
      featureSet,
      field("False alarms per 100 km", rate),
    ),
    h(
      "details",
      h("summary", "Other settings"),
      h("label", h("p.quiet", "One NAME = VALUE a line, as for --set."), more),
    ),
  );
  return { node, order };
}
