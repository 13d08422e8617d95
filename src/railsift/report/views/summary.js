// What a result says in words and counts: the first screen, the findings and the provenance.

import { badge, button, facts, h, section } from "./common/dom.js";
import { peakOf } from "./evidence.js";
import { counted, figure, joined, number, placeOf, railName, unitName } from "./common/format.js";
import { plainTable } from "./common/table.js";

const WORST = 4;
const MOST_GAPS = 200;

function severityCards(rows, severities, onpick) {
  return severities.toReversed().map((severity) => {
    const count = rows.filter((row) => row.severity === severity).length;
    const note = severity === severities[0] && h("span.quiet", "off the work list");
    const contents = [h("b", number(count)), badge(severity), note];
    return button(contents, () => onpick(severity), { class: `card ${count ? "" : "none"}` });
  });
}

function doubtsBox(doubts) {
  if (!doubts.length) return null;
  const title = `${counted(doubts.length, "doubt")}: this result may be wrong`;
  const texts = doubts.map((doubt) => h("li", doubt.text));
  return h("section.doubts", { "aria-label": "Doubts" }, h("h2", title), h("ul", texts));
}

/** A line for each rail, since a mean over the rails would halve the loss of one. */
function lostTrack(unseen) {
  const lost = unseen.map(({ rail, wheel, spans_m }) => ({
    name: wheel ?? `the ${railName(rail)}`,
    length: number(Math.round(spans_m.reduce((sum, [start, end]) => sum + end - start, 0))),
  }));
  if (lost.length === 1) return [`${lost[0].length} m not assessed`];
  if (lost.every(({ length }) => length === lost[0].length))
    return [`${lost[0].length} m of each rail not assessed`];
  return lost.map(({ name, length }) => `${length} m of ${name} not assessed`);
}

export function headline(result, { onpick, onchoose }) {
  const { summary, events, severities, unseen, doubts, faults } = result;
  const share = Math.floor(1000 * summary.share_assessed) / 10; // Never rounded up to 100%.
  const assessed = h(
    "div.card.assessed",
    h("b", `${number(share, 1)}%`),
    h("span", `of ${number(summary.km, 2)} km assessed`),
    h("meter", { value: summary.share_assessed, "aria-label": "Share assessed" }),
    lostTrack(unseen).map((text) => h("span.quiet", text)),
  );
  const line = (event) => [
    badge(event.severity),
    h(
      "span",
      joined(
        placeOf(event),
        railName(event.rail),
        event.kind !== "unknown" && event.kind,
      ),
    ),
    h(
      "span.n",
      joined(
        event.depth_text ? `${event.depth_text} mm` : `${peakOf(event)} ${unitName(event.unit)}`,
        event.graded_by && `by ${event.graded_by}`,
      ),
    ),
  ];
  const worst = events.slice(0, WORST).map((event) => button(line(event), () => onchoose(event)));
  const none = h("span.quiet", "No defect was found on the track that was assessed.");
  const kinds = faults.map(({ kind, channels }) => `${kind} (${channels.join(", ")})`);
  return [
    doubtsBox(doubts),
    h(
      "div.cards",
      assessed,
      severityCards(events, severities, onpick),
      h("div.card.worst", h("h2", "Worst"), worst.length ? worst : none),
    ),
    faults.length > 0 &&
      h("p.notice", `Wheels and sensors need a look: ${kinds.join("; ")}. See the findings below.`),
  ];
}

export function findings({ summary, gaps, sound_wheels, expected_false_alarms }) {
  const list = (texts, none) =>
    texts.length
      ? h(
          "ul",
          texts.map((text) => h("li", text)),
        )
      : h("p.quiet", none);
  // Doubts stand at the top of the page, and are not said again.
  const texts = (own) => own.filter((finding) => !finding.doubt).map((finding) => finding.text);
  const seeDoubts = (own) => own.length > 0 && "See the doubts at the top.";
  const rate = summary.settings.false_alarms_per_100km;
  const expected = `At ${rate} false alarms per 100 km of rail, this run should hold about ${number(expected_false_alarms, 1)}.`;
  const kinds =
    "Kinds come from a classifier fitted to simulated defects, and the millimetres are checked on simulation only. Severity limits are settings, and comply with no standard.";
  const metres = (title, value) => ({
    title,
    numeric: true,
    value: (gap) => number(value(gap), 1),
  });
  const columns = [
    { title: "Channel", value: (gap) => gap.channel },
    metres("From (m)", (gap) => gap.start_m),
    metres("To (m)", (gap) => gap.end_m),
    metres("Length (m)", (gap) => gap.end_m - gap.start_m),
    { title: "Reason", value: (gap) => gap.reason },
  ];
  const longest = gaps
    .toSorted((a, b) => b.end_m - b.start_m - (a.end_m - a.start_m))
    .slice(0, MOST_GAPS);
  return h(
    "div.columns",
    section(
      "Findings",
      h("h3", "Wheels"),
      list([...texts(summary.wheel_findings), ...sound_wheels], seeDoubts(summary.wheel_findings)),
      h("h3", "Sensors, and what they cannot see"),
      list(texts(summary.sensor_findings), seeDoubts(summary.sensor_findings) || "No fault."),
      h("h3", "Notes"),
      h("div.quiet", list([...new Set([expected, ...summary.notes, kinds])])),
    ),
    section(
      "Not assessed, longest first",
      h("div.scroll.short", plainTable(columns, longest)),
      gaps.length > MOST_GAPS && h("p.quiet", `not_assessed.csv has all ${number(gaps.length)}.`),
    ),
  );
}

export function provenance({ summary, is_self_calibrated }) {
  const source = ({ name, sha256 }) =>
    h(
      "div",
      name,
      sha256.map((digest) => h("code", `SHA-256 ${digest}`)),
    );
  const flat = (group, prefix) =>
    Object.entries(group).flatMap(([name, value]) =>
      value?.constructor === Object
        ? flat(value, `${prefix}${name}.`)
        : h("li", `${prefix}${name} = ${JSON.stringify(value)}`),
    );
  const { settings } = summary;
  return section(
    "Input and settings",
    facts([
      ["Input", source(summary.input)],
      ["Calibrated on", is_self_calibrated ? "this run" : summary.trained_on.map(source)],
      ["Detector", settings.detector],
      [
        "Threshold",
        `${figure(summary.threshold)}${summary.threshold_extrapolated ? " (extrapolated)" : ""}`,
      ],
      ["railsift", summary.railsift_version],
    ]),
    h("details", h("summary", "Every setting"), h("ul.settings", flat(settings, ""))),
  );
}
