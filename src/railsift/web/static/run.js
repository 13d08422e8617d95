// A run's result: the shared views, with zoom, the false-alarm rate, downloads and the way to a line.

import { lineForm } from "./line/adding.js";
import { download, get, page, post } from "./server.js";
import { button, field, fill, h, latest, problem, waiting } from "./views/dom.js";
import { figure, number } from "./views/format.js";
import { resultView } from "./views/result.js";
import { plainTable } from "./views/table.js";
import { attempt, dialogButton } from "./forms.js";
import { finished } from "./work.js";

const SLIDER_REST_MS = 120;
const SHOWN_PARTS = 6;

export async function runPage({ id, box, signal, choices }) {
  await finished(id, box, signal);
  const first = await get(`runs/${id}`);
  let rate = first.summary.settings.false_alarms_per_100km;
  const view = resultView(first, {
    excerpt: (event) => get(`runs/${id}/events/${event.id}`, { rate }),
    detail: ([start_m, end_m]) => get(`runs/${id}/zoom`, { start_m, end_m }),
    left: signal,
    actions: (event) =>
      event.is_impact &&
      choices.explained.includes(first.summary.settings.detector) &&
      dialogButton("Explain the score", () => explanation(id, event, signal)),
  });
  addEventListener("beforeprint", () => view.layOutPaper(), { signal });

  const status = h("div");
  const fetched = latest((wanted) => get(`runs/${id}`, { rate: wanted }));
  async function rethreshold(wanted) {
    try {
      const next = await fetched(wanted);
      rate = wanted;
      view.show(next);
      fill(status);
    } catch (error) {
      fill(status, problem(error));
    }
  }

  function downloads() {
    const refusal = h("div");
    const save = (name) =>
      attempt(refusal, () => download("GET", `runs/${id}/files/${name}`, { rate }));
    const note = h("p.quiet", `At ${rate} false alarms per 100 km.`);
    return [
      note,
      h(
        "div.controls.fields",
        first.files.map((name) => button(name, save(name))),
      ),
      refusal,
    ];
  }

  const controls = h(
    "div.controls",
    rateSlider(rate, choices.rates, rethreshold),
    dialogButton("Add to a line", () => lineForm(id, rate, signal)),
    dialogButton("Download", downloads),
  );
  return [h("header.title.sticky", h("h1", first.summary.input.name), controls), status, view.node];
}

/** Steps of 1, 2 and 5 between the limits, and the rate that it starts on. */
function rateSlider(rate, [least, most], changed) {
  const steps = new Set([rate]);
  for (let power = Math.floor(Math.log10(least)); 10 ** power <= most; power++) {
    for (const digit of [1, 2, 5]) steps.add(Number(`${digit}e${power}`));
  }
  const rates = [...steps].filter((step) => step >= least && step <= most).sort((a, b) => a - b);
  const shown = h("b.rate", rate);
  let timer;
  function oninput({ target }) {
    fill(shown, (target.ariaValueText = rates[target.value]));
    clearTimeout(timer);
    timer = setTimeout(changed, SLIDER_REST_MS, rates[target.value]);
  }
  const slider = h("input", {
    type: "range",
    max: rates.length - 1,
    value: rates.indexOf(rate),
    "aria-valuetext": rate,
    oninput,
  });
  return [field("False alarms per 100 km", slider), shown];
}

function explanation(run, event, signal) {
  const box = h("div", waiting("Starting"));
  async function told() {
    const job = await post(`runs/${run}/explanations`, { position_m: event.position_m });
    await finished(job.id, box, signal);
    const { channel, position_m, score, base, parts } = await get(`explanations/${job.id}`);
    const figures = (title, name) => ({
      title,
      numeric: true,
      value: (part) => figure(part[name]),
    });
    const columns =
      base == null
        ? [figures("Frequency (Hz)", "frequency_hz"), figures("Power over its noise", "ratio")]
        : [
            figures("Value", "value"),
            figures("Usual", "usual"),
            figures("Adds to the score (SHAP)", "shap"),
          ];
    return [
      h(
        "p",
        `The strongest wheel near ${number(position_m, 1)} m is ${channel}, with a score of ${figure(score)}. These gave most:`,
      ),
      plainTable(
        [{ title: base == null ? "Template" : "Feature", value: (part) => part.part }, ...columns],
        parts.slice(0, SHOWN_PARTS),
      ),
    ];
  }
  told()
    .catch(problem)
    .then((contents) => fill(box, contents));
  return box;
}
