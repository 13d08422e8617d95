// What the app adds to the report's plans: recording work, accepting states, limits and horizon.

import { dialogButton, fieldError, form } from "../forms.js";
import { showRefusal } from "../notices.js";
import { post, remove } from "../server.js";
import { button, field, fill, h, numberInput, select } from "../views/common/dom.js";
import { counted } from "../views/common/format.js";
import { QUANTITIES } from "../views/line/plans.js";
import { ownRows, siteOf } from "../views/line/rows.js";

const LINK = { class: "link" };
const textField = (label, name, value, attributes) =>
  field(label, h("input", { name, value, autocomplete: "off", ...attributes }));

/** `changed(sentence, notes, undo)` redraws the page. Each change is announced with its undo. */
export function planningActions(report, changed) {
  const { lines } = report;
  const undoButton = (work) => button("Undo", () => work().catch(showRefusal));
  const context = { report, changed, undoButton };
  // With several lines, a form that belongs to no row needs to be told whose it is.
  const forEachLine = (title, build, offered = lines) =>
    offered.map((line) =>
      dialogButton(lines.length > 1 ? `${title}: ${line.name}` : title, (close) =>
        build(context, line, close),
      ),
    );
  const withRuns = lines.filter((line) => line.runs.length);
  const withAssets = lines.filter((line) => typesOf(report, line).length);
  const record = (title, row) =>
    dialogButton(title, (close) => workForm(context, row.owner, close, row), LINK);
  const withdrawal = (row) =>
    dialogButton("Withdraw", (close) => withdrawalForm(context, row, close), LINK);
  return {
    forecast: forEachLine("Set the horizon", horizonForm),
    newWork: forEachLine("Record work", workForm, withRuns),
    stretch: (row) => record("Record as ground", row),
    work: (row) => (row.recorded ? withdrawal(row) : record("Record", row)),
    assets: [
      forEachLine("Accept a type", acceptanceForm, withAssets),
      forEachLine("Set limits", limitsForm, withAssets),
    ],
    site: (site) =>
      !site.closed &&
      dialogButton(site.accepted ? "Acceptance" : "Accept", (close) =>
        acceptanceForm(context, site.owner, close, site),
      ),
  };
}

const assetsOf = ({ tables }, line) => ownRows(tables.assets, line).map(siteOf);

const typesOf = (report, line) => [...new Set(assetsOf(report, line).map((s) => s.asset_type))];

/** What records a row of the work done, or of the grinding plan. */
function recordOf({ kind = "grinding", date, span, rail, note = "" }) {
  const [from_km, to_km] = span.split(" to ");
  return { kind, date, from_km, to_km, rail: rail === "unknown" ? "both" : rail, note };
}

function workForm({ report, changed, undoButton }, { path: store }, close, row) {
  const known = row ? recordOf(row) : {};
  const date = { type: "date", required: true, max: report.today };
  const fields = h(
    "div.rows",
    h(
      "p.quiet",
      "Trends and the reference start afresh where work was done. " +
        "Its sites stay on the work list until a verdict or two sound runs close them.",
    ),
    field("Work", select(report.work_kinds, known.kind, { name: "kind" })),
    textField("Date of the work", "date", known.date, date),
    textField("From km", "from_km", known.from_km, { placeholder: "such as 12+345" }),
    textField("To km", "to_km", known.to_km, { placeholder: "both empty: the whole line" }),
    field("Rail", select(["both", "left", "right"], known.rail, { name: "rail" })),
    textField("Remark", "note", "", { maxlength: 2000 }),
  );
  async function save({ from_km, to_km, ...given }) {
    const ends = { from_km: from_km.trim() || null, to_km: to_km.trim() || null };
    const work = await post("line/work", { store }, { ...given, ...ends });
    close();
    const undo = async () => {
      await remove(`line/work/${work}`, { store });
      await changed("The record of work is withdrawn.");
    };
    await changed(`The ${given.kind} of ${given.date} is recorded.`, [], undoButton(undo));
  }
  return form("Record the work", fields, save, { key: `work ${store} ${row?.span} ${row?.rail}` });
}

function withdrawalForm({ changed, undoButton }, row, close) {
  const store = row.owner.path;
  const question =
    `Take back the ${row.kind} of ${row.date} at km ${row.span}? ` +
    "Trends there will again run through that date.";
  const undo = async () => {
    const { from_km, to_km } = row;
    const ends = { from_km: String(from_km), to_km: String(to_km) };
    await post("line/work", { store }, { ...recordOf(row), ...ends });
    await changed(`The ${row.kind} of ${row.date} is recorded.`);
  };
  return form("Withdraw the record", h("p", question), async () => {
    await remove(`line/work/${row.work}`, { store });
    close();
    await changed("The record of work is withdrawn.", [], undoButton(undo));
  });
}

function horizonForm({ changed, undoButton }, line, close) {
  const about = "A site comes on to the work list this long before it is to reach its next limit.";
  const fields = h(
    "div.rows",
    h("p.quiet", about),
    field("Horizon (days)", numberInput("days", line.horizon_days, { required: true })),
  );
  async function set(days, ...undo) {
    await post("line/horizon", { store: line.path }, { days });
    close();
    await changed(`The horizon is ${counted(days, "day")}.`, [], ...undo);
  }
  const undo = undoButton(() => set(line.horizon_days));
  return form("Save the horizon", fields, ({ days }) => set(days, undo), {
    key: `horizon ${line.path}`,
  });
}

/** For one `site`, or without one for every asset of a type. */
function acceptanceForm({ report, changed, undoButton }, line, close, site) {
  const query = { store: line.path };
  const what = site ? `${site.asset || site.site} at km ${site.address}` : "every asset of the type";
  const about =
    `This accepts ${what} as it is now, and takes it off the work list. ` +
    "It comes back if it changes, or is forecast to reach its next limit.";
  const choices = [
    ["acceptances", "accept the present state"],
    ["acceptances/withdrawals", "withdraw the last acceptance"],
  ];
  const isAccepted = (site ? [site] : assetsOf(report, line)).some((own) => own.accepted);
  const note = textField("Remark", "note", "", { maxlength: 2000 });
  const onchange = ({ target }) => (note.hidden = target.selectedIndex > 0);
  const fields = h(
    "div.rows",
    h("p.quiet", about),
    !site && field("Type", select(typesOf(report, line), null, { name: "asset_type" })),
    isAccepted && field("Action", select(choices, null, { name: "path", onchange })),
    note,
  );
  const named = (sites) => (sites.length > 1 ? counted(sites.length, "site") : sites[0]);
  async function withdraw(which) {
    const sites = await post("line/acceptances/withdrawals", query, which);
    close();
    await changed(`The acceptance of ${named(sites)} is withdrawn.`);
  }
  async function save({ path = "acceptances", asset_type, note }) {
    const which = site ? { sites: [site.site] } : { asset_type };
    if (path !== "acceptances") return withdraw(which);
    const sites = await post("line/acceptances", query, { ...which, note });
    close();
    const undo = undoButton(() => withdraw(which));
    await changed(`The state of ${named(sites)} is accepted.`, [], undo);
  }
  return form(isAccepted ? "Save" : "Accept", fields, save, {
    key: `accept ${line.path} ${site?.site}`,
  });
}

function limitsForm({ report, changed, undoButton }, line, close) {
  const levels = report.severities.slice(1);
  const limitsOf = (type) =>
    Object.fromEntries(
      ownRows(report.tables.limits, line)
        .filter((row) => row.asset_type === type)
        .map((row) => [row.quantity, levels.map((level) => row[level])]),
    );
  const types = select(typesOf(report, line), null, { name: "asset_type", onchange: draw });
  const grid = h("div.limits");
  function draw() {
    const [own, usual] = [limitsOf(types.value), limitsOf("")];
    const input = (quantity, label) => (level, n) =>
      numberInput(`${types.value} ${quantity} ${level}`, own[quantity]?.[n], {
        "aria-label": `${label}, ${level}`,
        placeholder: usual[quantity]?.[n],
      });
    const rows = Object.entries(QUANTITIES).map(([quantity, [name, unit]]) => [
      h("span.quiet", `${name} (${unit})`),
      levels.map(input(quantity, name)),
    ]);
    fill(grid, h("span"), levels.map((level) => h("span.quiet", level)), rows);
  }
  draw();
  const about =
    "These grade the type in all runs, in place of the runs' own limits. " +
    "Fill in a row whole or leave it empty; with every row empty, the runs' limits apply again.";
  async function set(asset_type, limits, ...undo) {
    await post("line/limits", { store: line.path }, { asset_type, ...limits });
    close();
    await changed(`The limits for the type ${asset_type} are saved.`, [], ...undo);
  }
  function save({ asset_type, ...values }) {
    const limits = {};
    for (const quantity of Object.keys(QUANTITIES)) {
      const names = levels.map((level) => `${asset_type} ${quantity} ${level}`);
      const empty = names.filter((name) => values[name] == null);
      if (!empty.length) limits[quantity] = names.map((name) => values[name]);
      else if (empty.length < names.length) throw fieldError(empty[0], "give all three, or none");
    }
    const before = limitsOf(asset_type);
    const undo = undoButton(() => set(asset_type, before));
    return set(asset_type, limits, undo);
  }
  const fields = h("div.rows", h("p.quiet", about), field("Type", types), grid);
  return form("Save the limits", fields, save, { key: `limits ${line.path}` });
}
