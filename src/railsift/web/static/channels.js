// The table in which each channel of a file gets its role, its unit and its wheel's place.

import { fill, h, select } from "./views/dom.js";
import { number } from "./views/format.js";
import { plainTable } from "./views/table.js";
import { numberInput } from "./views/dom.js";

const AXES = ["speed", "time", "distance"];
const ROLES = [["", "not used"], ["signal", "wheel signal"], ...AXES];
const MOST_ROWS = 300;

export function channelsView(info, units) {
  const rows = new Map();
  const listing = h("div.scroll.tall");
  const cell = (name) => (channel) => rowFor(channel)[name];
  const columns = [
    { title: "Channel", value: (channel) => channel.name },
    { title: "Samples", numeric: true, value: (channel) => number(channel.samples) },
    { title: "Use as", value: cell("role") },
    { title: "Unit", value: cell("unit") },
    { title: "Rail", value: cell("rail") },
    { title: "Behind the leading axle (m)", value: cell("behind") },
  ];

  function rowFor(channel) {
    if (rows.has(channel)) return rows.get(channel);
    const named = (what) => ({ "aria-label": `${what} of ${channel.name}` });
    const row = {
      role: select(ROLES, channel.role ?? "", { ...named("Role"), onchange: () => adapt() }),
      unit: h("input.short", {
        value: channel.unit,
        oninput: () => (row.typed = true),
        ...named("Unit"),
      }),
      rail: select(
        [["", "by its name"], "left", "right", "unknown"],
        channel.wheel?.rail,
        named("Rail"),
      ),
      behind: numberInput(null, channel.wheel?.behind_m, {
        min: 0,
        placeholder: "measure",
        ...named("Offset"),
      }),
    };
    function adapt() {
      row.rail.hidden = row.behind.hidden = row.role.value !== "signal";
      row.unit.disabled = !row.role.value;
      row.unit.setAttribute("list", `units-${row.role.value}`);
    }
    adapt();
    return rows.set(channel, row).get(channel);
  }

  function list(text) {
    const found = info.channels.filter((channel) =>
      channel.name.toLowerCase().includes(text.toLowerCase()),
    );
    fill(listing, plainTable(columns, found.slice(0, MOST_ROWS)));
  }

  /** A unit that is sent counts as vouched for, so only one that the user typed is sent. */
  function reading() {
    const used = (role) => [...rows].filter(([, row]) => row.role.value === role);
    const named = ([{ name }, { unit, typed }]) =>
      typed && unit.value.trim() ? `${name}:${unit.value}` : name;
    const edited = (role) =>
      [...rows].some(([channel, row]) =>
        row.role.value === role ? row.typed || channel.role !== role : channel.role === role,
      );
    const wheel = ([{ name, wheel: known }, { rail, behind }]) => [
      name,
      { rail: rail.value || undefined, behind_m: behind.value || (known ? null : undefined) },
    ];
    const signals = used("signal");
    if (!signals.length)
      throw new Error("No channel is used as a wheel signal; choose at least one.");
    const chosen = { wheels: Object.fromEntries(signals.map(wheel)) };
    if (info.problem || edited("signal")) chosen.signal = signals.map(named);
    for (const axis of AXES) {
      const [first, second] = used(axis);
      if (second)
        throw new Error(
          `${first[0].name} and ${second[0].name} are both used as ${axis}; keep one.`,
        );
      if (edited(axis) || (info.problem && first)) chosen[axis] = first ? named(first) : "none";
    }
    return chosen;
  }

  info.channels.filter((channel) => channel.role).forEach(rowFor);
  list("");
  const offered = { ...units, signal: [...units.force, ...units.acceleration] };
  const hints = Object.entries(offered).map(([role, own]) =>
    h(
      "datalist",
      { id: `units-${role}` },
      own.map((value) => h("option", { value })),
    ),
  );
  const search =
    info.channels.length > MOST_ROWS &&
    h("input", {
      type: "search",
      placeholder: `Find among ${number(info.channels.length)} channels`,
      oninput: ({ target }) => list(target.value),
    });
  return { node: h("div", search, listing, hints), reading };
}
