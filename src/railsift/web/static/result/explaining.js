// What lies behind one defect's score.

import { get, post } from "../server.js";
import { fill, h, problem, waiting } from "../views/common/dom.js";
import { figure, joined, number, railName } from "../views/common/format.js";
import { plainTable } from "../views/common/table.js";
import { finished } from "../work.js";

const SHOWN_PARTS = 6;

export function explanation(id, event, closed) {
  const box = h("div", waiting("Starting"));
  async function ask() {
    const place = { position_m: event.position_m, channel: event.seen_by[0] };
    const job = await post("result/explanations", { id }, place);
    const cancel = () => post(`jobs/${job.id}/cancel`).catch(() => {});
    if (closed.aborted) cancel();
    closed.addEventListener("abort", cancel);
    await finished(job.id, box);
    closed.removeEventListener("abort", cancel);
    return causeView(await get(`explanations/${job.id}`), event);
  }
  ask()
    .catch(problem)
    .then((contents) => fill(box, contents));
  return box;
}

function causeView({ channel, rail, position_m, score, rail_score, base, parts }, event) {
  const figures = (title, name) => ({ title, numeric: true, value: (part) => figure(part[name]) });
  const columns =
    base == null
      ? [figures("Frequency (Hz)", "frequency_hz"), figures("Power over its noise", "ratio")]
      : [
          figures("Value", "value"),
          figures("Usual", "usual"),
          figures("Adds to the score (SHAP)", "shap"),
        ];
  const differs = (one, other) => Math.abs(one - other) > 0.005 * Math.abs(other);
  const why = differs(rail_score, event.score)
    ? `The list's ${event.score_text} is the highest score of the whole defect, and this is the ` +
      "score at its peak. "
    : differs(score, rail_score) &&
      `The list's ${event.score_text} combines all the wheels on that rail, so it is not the ` +
        "score of any one of them. ";
  return [
    h(
      "p",
      `At ${joined(`${number(position_m, 1)} m`, railName(rail))}, the strongest wheel is `,
      `${channel}, with a score of ${figure(score)}. `,
      why,
      "These gave it most:",
    ),
    plainTable(
      [{ title: base == null ? "Template" : "Feature", value: (part) => part.part }, ...columns],
      parts.slice(0, SHOWN_PARTS),
    ),
  ];
}
