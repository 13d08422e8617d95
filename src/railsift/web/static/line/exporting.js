// The listed sites as a report, a table, a map or a flight plan.

import { form } from "../forms.js";
import { download } from "../server.js";
import { field, fill, h, numberInput, select } from "../views/common/dom.js";
import { counted, number } from "../views/common/format.js";

const FORMATS = {
  ".xlsx": "Excel workbook, with columns for verdicts",
  ".html": "Report: one page for any browser",
  ".csv": "CSV",
  ".geojson": "GeoJSON",
  ".kml": "KML",
  ".plan": "QGroundControl flight plan",
};
const FIRMWARES = [
  ["px4", "PX4"],
  ["ardupilot", "ArduPilot"],
];

export function exportForm({ lines, range_m }, listed) {
  const open = listed.filter((site) => site.on_work_list);
  const scopes = [
    ["all", `the ${counted(listed.length, "site")} listed`],
    ["open", `the ${number(open.length)} of those on the work list`],
  ];
  // A flight has a choice of its own, so that it leaves out closed sites whatever a table holds.
  const table = h("div.rows", field("Sites", select(scopes, "all", { name: "scope" })));
  const flight = h(
    "div.rows",
    { hidden: true },
    field("Fly to", select(scopes, "open", { name: "visits" })),
    field("Height above take-off (m)", numberInput("height_m")),
    field("Right of the track; negative for left (m)", numberInput("offset_m")),
    field("Longest flight (m)", numberInput("range_m", range_m)),
    field("Autopilot", select(FIRMWARES, null, { name: "firmware" })),
  );
  const onchange = ({ target }) => {
    flight.hidden = target.value !== ".plan";
    table.hidden = !flight.hidden;
  };
  const formats = select(Object.entries(FORMATS), null, { name: "ending", onchange });

  async function send({ ending, scope, visits, ...figures }, box) {
    const chosen = (scope ?? visits) === "open" ? open : listed;
    const namesOf = (line) => chosen.filter((site) => site.owner === line).map((site) => site.site);
    const sites = Object.fromEntries(lines.map((line) => [line.path, namesOf(line)]));
    const wanted = { ending, sites, flight: flight.hidden ? null : figures };
    const notes = await download("POST", "line/exports", null, wanted);
    fill(box, notes && h("p.notice", notes));
  }
  const fields = h("div.rows", field("Format", formats), table, flight);
  return form("Download", fields, send, { key: "line export" });
}
