// The first screen of the line report: doubts, how much track the newest run assessed, and counts.

import { badge, button, h } from "../common/dom.js";
import { counted, joined, number } from "../common/format.js";
import { dayOf } from "./rows.js";

/** `onpick(severity)` narrows the work list. */
export function headline(report, onpick) {
  const { lines, sites, severities } = report;
  const named = (line, sentence) => (lines.length > 1 ? `${line.name}: ${sentence}` : sentence);
  const notes = lines.flatMap((line) =>
    [...line.notes, ...leftOut(line)].map((note) => h("p.notice", named(line, note))),
  );
  const open = sites.filter((site) => site.on_work_list);
  const card = (severity) => {
    const count = open.filter((site) => site.severity === severity).length;
    const contents = [badge(severity), h("b", number(count)), h("span.quiet", "on the work list")];
    return button(contents, () => onpick(severity), { class: count ? "card" : "card none" });
  };
  // A minor site is on the work list only for a special reason, such as its forecast.
  const shown = severities.filter(
    (severity, level) => level || open.some((site) => site.severity === severity),
  );
  const coverage = lines.map((line) => coverageCard(line, report));
  return [notes, h("div.cards", coverage, shown.toReversed().map(card))];
}

function leftOut({ left_out }) {
  if (!left_out?.sites) return [];
  return [
    `This report leaves out ${counted(left_out.sites, "site")}, of which ` +
      `${number(left_out.open)} ${left_out.open === 1 ? "is" : "are"} on the work list.`,
  ];
}

function coverageCard({ name, runs, length_km }, { lines, today }) {
  const title = h("span", lines.length > 1 ? name : "The newest run");
  const newest = runs.at(-1);
  if (!newest) return h("div.card.assessed", title, h("b", "No run"), "No track is assessed.");
  const days = dayOf(today) - dayOf(newest.date);
  const when = newest.date
    ? joined(newest.date, days > 0 && `${counted(days, "day")} ago`)
    : "no date";
  const assessed = Math.min(newest.km_assessed, length_km);
  return h(
    "div.card.assessed",
    title,
    h("span", h("b", number(assessed, 2)), ` of ${number(length_km, 2)} km assessed`),
    h("meter", { value: assessed / length_km, "aria-label": "Share of the line assessed" }),
    h("span.quiet", `${newest.name}, ${when}`),
  );
}
