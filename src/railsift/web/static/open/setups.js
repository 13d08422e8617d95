// Choosing the setup that fills the channel table, and saving the table as one.

import { checkbox, form } from "../forms.js";
import { button, field, h, select } from "../views/common/dom.js";

const ENCODINGS = ["gbk", "shift_jis", "euc_kr", "cp1250", "cp1251"];
const AS_BEFORE = "/";

/** With `isAsBefore`, the table may hold the choices of an earlier result. */
export function setupView(sheet, isAsBefore, reopen) {
  const { setups, fitting, setup, missing = [] } = sheet;
  const choose = (path) => reopen({ setup: path, encoding: undefined });
  const options = [
    ...(isAsBefore && !setup ? [[AS_BEFORE, "as in the earlier result"]] : []),
    ["", "none"],
    ...setups.map((path) => [path, fitting.includes(path) ? `${path} (fits)` : path]),
  ];
  const picker = select(options, setup || options[0][0], { onchange: () => choose(picker.value) });
  const encoding = h("input.short", {
    value: sheet.opening.encoding,
    placeholder: "auto",
    list: "encodings",
    onchange: () => reopen({ encoding: encoding.value.trim() }),
    onkeydown: (event) => event.key === "Enter" && (event.preventDefault(), encoding.blur()),
  });
  const hints = ENCODINGS.map((value) => h("option", { value }));
  const isText = sheet.problem || sheet.opening.encoding || sheet.format === "text";
  const offers = fitting.map((path) => [" ", button(path, () => choose(path))]);
  return {
    controls: h(
      "div.controls.fields",
      field("Setup", picker),
      isText && [field("Encoding", encoding), h("datalist", { id: "encodings" }, hints)],
    ),
    notes: [
      missing.length > 0 &&
        h("p.notice", `The setup names ${missing.join(", ")}, which this file does not have.`),
      fitting.includes(setup) &&
        h("p.applied", `The setup ${setup} fits this file, and has filled in the table.`),
      setup == null &&
        !isAsBefore &&
        fitting.length > 1 &&
        h("p.notice", "Several setups fit this file; choose its train's:", offers),
    ],
    name: setup ? setup.match(/([^/]*?)(\.toml)?$/i)[1] : null,
  };
}

export function setupForm(channels, current, ask, onsaved) {
  const input = h("input", { name: "name", required: true, value: current ?? channels.train() });
  const fields = h(
    "div.rows",
    h("p", "The next file with these channels is filled in from it. The command line reads it too."),
    field("Name of the setup", input),
    checkbox("Replace a setup of that name", { name: "replace" }),
  );
  async function save({ name, replace }) {
    const path = await channels.explaining(() =>
      ask("setups", { table: channels.table(), name, replace }),
    );
    onsaved(path);
  }
  return form("Save the setup", fields, save, { key: `setup ${location.hash}` });
}
