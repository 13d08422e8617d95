// What changes a line or leaves it: its place, its runs and its exports.

import { attempt, checkbox, dialogButton, form, pathsOf } from "../forms.js";
import { download, get, post, remove, upload } from "../server.js";
import { button, field, fill, h, numberInput, select } from "../views/dom.js";
import { counted, number } from "../views/format.js";
import { plainTable } from "../views/table.js";

const TABLES = { posts: "Or a table of posts", route: "Route", assets: "Assets" };
const FORMATS = {
  ".csv": "CSV",
  ".xlsx": "Excel workbook",
  ".geojson": "GeoJSON",
  ".kml": "KML",
  ".plan": "QGroundControl flight plan",
};

const FIRMWARES = [
  ["px4", "PX4"],
  ["ardupilot", "ArduPilot"],
];

export async function placeForm(store, reload) {
  const files = [["", "unchanged"], ...pathsOf(await get("files"), "data")];
  const refusal = h("div");
  const text = (label, name, placeholder = "unchanged") =>
    field(label, h("input", { name, placeholder }));
  const fields = h(
    "div.rows",
    text("Name", "name"),
    text("Track", "track"),
    text("The first run began at km", "start_km", "such as 12+345"),
    checkbox("The kilometres fall from there", { name: "falling" }),
    Object.entries(TABLES).map(([name, label]) =>
      tableField(label, select(files, "", { name }), refusal),
    ),
  );
  return form("Save", [fields, refusal], async (values) => {
    const given = Object.entries(values).filter(([, value]) => value);
    const part = (tables) =>
      Object.fromEntries(given.filter(([name]) => name in TABLES === tables));
    await post("line/place", { store }, { ...part(false), tables: part(true) });
    reload();
  });
}

/** A choice among the folder's files, or an upload that becomes the choice. */
function tableField(label, picker, refusal) {
  const onchange = attempt(refusal, async () => {
    const { path } = await upload(input.files[0], { table: true });
    picker.append(h("option", { value: path, selected: true }, path));
  });
  const input = h("input", { type: "file", hidden: true, onchange });
  const send = button("Upload", () => input.click(), { "aria-label": `Upload: ${label}` });
  return h("div.controls", field(label, picker), send, input);
}

export function exportForm({ formats, range_m }, store, listed) {
  const open = listed.filter((site) => site.on_work_list);
  const flight = h(
    "div.rows",
    { hidden: true },
    field("Height above take-off (m)", numberInput("height_m")),
    field("Right of the track; negative for left (m)", numberInput("offset_m")),
    field("Longest flight (m)", numberInput("range_m", range_m)),
    field("Autopilot", select(FIRMWARES, null, { name: "firmware" })),
  );
  const onchange = ({ target }) => (flight.hidden = target.value !== ".plan");
  const scopes = [
    ["all", `the ${counted(listed.length, "site")} listed`],
    ["open", `the ${number(open.length)} of those on the work list`],
  ];
  const fields = h(
    "div.rows",
    field(
      "Format",
      select(
        formats.map((ending) => [ending, FORMATS[ending] ?? ending]),
        null,
        { name: "ending", onchange },
      ),
    ),
    field("Sites", select(scopes, null, { name: "scope" })),
    flight,
  );
  return form("Download", fields, async ({ ending, scope, ...figures }, box) => {
    const sites = (scope === "open" ? open : listed).map((site) => site.site);
    if (!sites.length)
      throw new Error("No site is chosen, so there is nothing to export; widen the choice.");
    const given = Object.fromEntries(Object.entries(figures).filter(([, value]) => value));
    const notes = await download(
      "POST",
      "line/exports",
      { store },
      { ending, sites, flight: flight.hidden ? null : given },
    );
    fill(box, notes && h("p.notice", notes));
  });
}

export function runsTable({ runs }, store, reload) {
  const removal = (run) =>
    form(
      "Remove the run",
      h("p", `Take ${run.name} out of this line? Sites keep their names and verdicts.`),
      async (_, box) => {
        const notes = await remove(`line/runs/${run.run}`, { store });
        if (notes.length) fill(box, h("p.notice", notes.join(" ")), button("Continue", reload));
        else reload();
      },
    );
  const dating = (run) =>
    form(
      "Save the date",
      field(
        `Date of ${run.name}`,
        h("input", { name: "date", type: "date", required: true, value: run.date ?? "" }),
      ),
      async ({ date }) => {
        await post(`line/runs/${run.run}/date`, { store }, { date });
        reload();
      },
    );
  const figures = (title, value, decimals) => ({
    title,
    numeric: true,
    value: (run) => number(value(run), decimals),
  });
  const columns = [
    { title: "Run", value: (run) => run.run },
    { title: "Recording", value: (run) => run.name },
    { title: "Date", value: (run) => run.date },
    figures("From (km)", (run) => run.start_km, 3),
    figures("To (km)", (run) => run.end_km, 3),
    figures("Assessed (km)", (run) => run.km_assessed, 2),
    figures("Odometer error (%)", (run) => 100 * run.odometer_error, 2),
    figures("Defects", (run) => run.events),
    { title: "Doubts", value: (run) => run.doubts },
    { title: "", numeric: true, value: (run) => dialogButton("Set date", () => dating(run)) },
    { title: "", numeric: true, value: (run) => dialogButton("Remove", () => removal(run)) },
  ];
  return h("div.scroll.short", plainTable(columns, runs.toReversed()));
}
