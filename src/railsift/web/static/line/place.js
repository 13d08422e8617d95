// A line's name, chainage, route and assets.

import { attempt, checkbox, form, pathsOf } from "../forms.js";
import { get, post, upload } from "../server.js";
import { button, field, h, select } from "../views/common/dom.js";
import { counted } from "../views/common/format.js";

const TABLES = {
  posts: ["Or a table of posts", "post"],
  route: ["Route", "point"],
  assets: ["Assets", "asset"],
};
const TABLE_ENDINGS = /\.(csv|tsv|txt|xls[xmb]?|ods|(geo)?json)$/i;

export async function placeForm({ path: store, place }, close, changed) {
  const files = pathsOf(await get("files"), "data");
  const text = (label, name, attributes) =>
    field(label, h("input", { name, value: place[name], autocomplete: "off", ...attributes }));
  const tables = Object.entries(TABLES).map(([name, [label, noun]]) => {
    const current = place[name] ? `keep the present ${counted(place[name], noun)}` : "none";
    return tableField(label, name, current, files);
  });
  const fields = h(
    "div.rows",
    text("Name", "name", { required: true }),
    text("Track", "track"),
    text("The first run began at km", "start_km", {
      required: true,
      placeholder: "such as 12+345",
    }),
    checkbox("The kilometres fall from there", { name: "falling", checked: place.falling }),
    place.posts > 0 && h("p.quiet", "A new start or direction replaces the table of posts."),
    tables,
  );
  async function save({ name, track, start_km, falling, ...chosen }) {
    const isMoved = start_km !== place.start_km || falling !== place.falling;
    const tables = Object.fromEntries(Object.entries(chosen).filter(([, file]) => file));
    const given = { name, track, tables, ...(isMoved && { start_km, falling }) };
    const notes = await post("line/place", { store }, given);
    close();
    await changed("The name and place are saved.", notes);
  }
  return form("Save", fields, save, { key: `place ${store}` });
}

/** A choice among the folder's tables, or an upload that becomes the choice. */
export function tableField(label, name, noChoice, files) {
  const offered = files.filter((file) => TABLE_ENDINGS.test(file));
  const [picker, refusal] = [select([["", noChoice], ...offered], "", { name }), h("div")];
  const onchange = attempt(refusal, async () => {
    const [file] = input.files;
    input.value = ""; // Else a corrected file of the same name would not count as a change.
    const { path } = await upload(file, { table: true });
    picker.append(h("option", { value: path, selected: true }, path));
    picker.dispatchEvent(new Event("input", { bubbles: true }));
  });
  const input = h("input", { type: "file", hidden: true, onchange });
  const send = button("Upload", () => input.click(), { "aria-label": `Upload: ${label}` });
  return h("div", h("div.controls", field(label, picker), send, input), refusal);
}
