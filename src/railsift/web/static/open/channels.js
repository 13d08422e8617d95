// The table in which each channel gets its role, its unit and its wheel's place, with what follows
// from them for the run. Each control is named by its path in the `Table` of reading/table.py.

import { draftNames, numberIn, pointAtField } from "../forms.js";
import { field, fill, h, latest, numberInput, select, svg } from "../views/common/dom.js";
import { figure, joined, number } from "../views/common/format.js";
import { plainTable } from "../views/common/table.js";

const ROLES = [
  ["", "not used"],
  ["signal", "wheel signal"],
  ["lateral", "lateral force"],
  ...["speed", "time", "distance", "pulses", "latitude", "longitude"],
];
const MOST_UNUSED = 100;
const IN_VIEW = 12; // In a longer table, the channels that are used come first.
const TYPING_REST_MS = 250;

/** `ask(path, body)` sends a request about these files, and `onchecked(found)` hears of each check. */
export function channelsView(sheet, choices, { ask, onchecked, left }) {
  const [rows, listing, findings] = [new Map(), h("div.scroll.tall.channels"), h("div.reading-check")];
  const columns = [
    { title: "Channel", value: ({ name, file }) => [name, file && h("div.quiet", file)] },
    { title: "Plot", value: (channel) => rows.get(channel.name).plot },
    { title: "Range in the file", value: (channel) => rows.get(channel.name).range },
    { title: "Use as", value: (channel) => rows.get(channel.name).role },
    { title: "Unit", value: (channel) => rows.get(channel.name).unit },
    { title: "Rail", value: ({ name }) => [rows.get(name).rail, rows.get(name).wheel] },
    { title: "Behind the leading axle (m)", value: (channel) => rows.get(channel.name).behind },
  ];

  /** A file may have thousands of channels, so rows are built as they are searched for. */
  function list(text) {
    const has = ({ name }) => name.toLowerCase().includes(text.toLowerCase());
    const found = new Set(sheet.channels.filter(has).slice(0, MOST_UNUSED));
    const typed = draftNames("channels ");
    const isUsed = ({ name }) =>
      rows.get(name)?.role.value || sheet.table.rows[name].role || typed.has(`rows.${name}.role`);
    const shown = sheet.channels.filter((channel) => found.has(channel) || isUsed(channel));
    if (sheet.channels.length > IN_VIEW) shown.sort((a, b) => !isUsed(a) - !isUsed(b));
    const fresh = shown.filter(({ name }) => !rows.has(name));
    for (const channel of fresh) rows.set(channel.name, rowOf(channel, sheet.table.rows));
    fill(listing, plainTable(columns, shown));
    adapt();
    if (fresh.length) preview(fresh.map(({ name }) => name));
  }

  async function preview(names) {
    try {
      for (const [name, shown] of await ask("sheet/previews", { names })) rows.get(name).show(shown);
    } catch (error) {
      for (const name of names) fill(rows.get(name).range, h("span", { title: error.message }, "?"));
    }
  }

  function adapt() {
    const wheels = [...rows].filter(([, row]) => row.role.value === "signal").map(([name]) => name);
    for (const row of rows.values()) row.adapt(wheels);
  }

  const { rate_hz, speed_kmh, with_offset_s, vehicle } = sheet.table;
  const hasCompanion = sheet.channels.some((channel) => channel.file);
  const [train, mass, rate, speed, offset] = [
    h("input", { name: "vehicle.name", value: vehicle.name }),
    numberInput("vehicle.unsprung_kg", vehicle.unsprung_kg, { placeholder: "usual" }),
    numberInput("rate_hz", rate_hz),
    numberInput("speed_kmh", speed_kmh),
    numberInput("with_offset_s", with_offset_s),
  ];

  function table() {
    const used = [...rows].filter(([, row]) => row.role.value);
    return {
      rows: Object.fromEntries(used.map(([name, row]) => [name, row.values()])),
      rate_hz: numberIn(rate),
      speed_kmh: numberIn(speed),
      with_offset_s: hasCompanion ? numberIn(offset) : null,
      vehicle: { name: train.value.trim() || null, unsprung_kg: numberIn(mass) },
    };
  }

  const checked = latest(async () => ask("sheet/check", { table: table() }));
  let [timer, awaited] = [null, []];
  async function check() {
    clearTimeout(timer);
    timer = null;
    if (left.aborted) return;
    findings.classList.add("stale");
    const refused = (error) => ({ ...error, problem: error.message, notes: [] });
    const found = await checked().catch(refused);
    if (timer) return; // The table has changed since.
    for (const control of node.elements) control.ariaInvalid = null;
    const error = Object.assign(new Error(found.problem), found);
    fill(
      findings,
      found.problem ? h("p.notice", pointAtField(node, error).message) : extentOf(found),
      found.notes.map((note) => h("p.notice", note)),
    );
    findings.classList.remove("stale");
    onchecked(found);
    for (const resolve of awaited.splice(0)) resolve();
  }

  /** Resolves once what is shown under the table is of the table as it stands. */
  const settled = () =>
    findings.classList.contains("stale") && new Promise((resolve) => awaited.push(resolve));

  function changed({ target }) {
    if (!target.name) return;
    adapt();
    findings.classList.add("stale");
    clearTimeout(timer);
    timer = setTimeout(check, TYPING_REST_MS);
  }

  const search =
    sheet.channels.length > MOST_UNUSED &&
    h("input", {
      type: "search",
      placeholder: `Find among ${number(sheet.channels.length)} channels`,
      oninput: ({ target }) => list(target.value),
    });
  const node = h(
    "fieldset",
    { oninput: changed },
    search,
    listing,
    h(
      "div.controls.fields",
      field("Train", train),
      field("Unsprung mass (kg a wheel)", mass),
      field("Sample rate, in place of time (Hz)", rate),
      field("Constant speed (km/h)", speed),
      hasCompanion && field("Add to the other file's clock (s)", offset),
    ),
    unitHints(choices.units),
    h("div", { "aria-live": "polite" }, findings),
  );
  node.addEventListener("change", adapt);
  list("");
  fill(findings, h("p.quiet.waiting", "Measuring the run"));

  /** Run `work`, and word an error about one of these controls by its label. */
  async function explaining(work) {
    try {
      return await work();
    } catch (error) {
      throw pointAtField(node, error);
    }
  }
  return { node, table, check, settled, explaining, train: () => train.value };
}

function extentOf({ length_m, duration_s, rate_hz }) {
  const length = length_m < 1000 ? `${figure(length_m)} m` : `${number(length_m / 1000, 2)} km`;
  const about = joined(
    duration_s && `${figure(duration_s)} s`,
    duration_s && length_m && `${figure((3.6 * length_m) / duration_s)} km/h on average`,
    rate_hz && `${number(rate_hz)} Hz`,
  );
  const told = length_m == null ? "The run" : ["The run is ", h("b", length), " long"];
  return h("p.extent", told, about ? `: ${about}.` : ".");
}

/** A unit that is typed counts as vouched for, so the file's own is only the placeholder. */
function rowOf(channel, given) {
  const { name } = channel;
  const start = given[name];
  const named = (key, what) => ({ name: `rows.${name}.${key}`, "aria-label": `${what} of ${name}` });
  const row = {
    plot: h("div.spark"),
    range: h("span.quiet"),
    role: select(ROLES, start.role, named("role", "Role")),
    unit: h("input.short", { value: start.unit, autocomplete: "off", ...named("unit", "Unit") }),
    rail: select(["left", "right", "unknown"], start.rail, named("rail", "Rail")),
    wheel: select([start.wheel], start.wheel, named("wheel", "Wheel")),
    behind: numberInput(null, start.behind_m, {
      placeholder: channel.behind_m ?? "measured",
      ...named("behind_m", "Offset"),
    }),
  };
  row.adapt = (wheels) => {
    const role = row.role.value;
    row.rail.hidden = row.behind.hidden = role !== "signal";
    row.wheel.hidden = role !== "lateral";
    row.unit.hidden = ["", "latitude", "longitude"].includes(role);
    row.unit.placeholder = role === "pulses" ? "m a pulse" : channel.unit;
    row.unit.setAttribute("list", `units-${role}`);
    if (role !== "lateral") return;
    const chosen = row.wheel.value;
    const options = [...new Set(["", ...wheels, chosen])];
    if (options.join() === [...row.wheel.options].map(({ value }) => value).join()) return;
    const labelled = options.map((wheel) => [wheel, wheel ? `at ${wheel}` : "by its name"]);
    fill(row.wheel, [...select(labelled, chosen).options]).value = chosen;
  };
  row.values = () => ({
    role: row.role.value,
    unit: row.unit.hidden ? "" : row.unit.value.trim(),
    rail: row.rail.value,
    behind_m: row.behind.hidden ? null : numberIn(row.behind),
    wheel: row.wheel.hidden ? "" : row.wheel.value,
  });
  row.show = ({ lowest, highest, low, high, is_whole }) => {
    // Enough decimals to tell the two ends apart, as a latitude needs.
    const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(highest - lowest || 100)), 0), 6);
    const range = [...new Set([lowest, highest])].map((end) => number(end, decimals)).join(" to ");
    const text = lowest == null ? "no values" : `${range} ${channel.unit}`;
    fill(row.range, text, !is_whole && " (at the start)");
    const y = (share) => (22 - 20 * share).toFixed(1);
    const bars = [...low].map((end, n) => (end >= 0 ? `M${n + 0.5} ${y(end)}V${y(high[n])}` : ""));
    const box = { viewBox: `0 0 ${low.length} 24`, preserveAspectRatio: "none" };
    fill(row.plot, svg("svg", box, svg("path", { class: "signal", d: bars.join("") })));
  };
  return row;
}

function unitHints(units) {
  const offered = { ...units, signal: [...units.force, ...units.acceleration], lateral: units.force };
  return Object.entries(offered).map(([role, own]) =>
    h(
      "datalist",
      { id: `units-${role}` },
      own.map((value) => h("option", { value })),
    ),
  );
}
