// Renaming and deleting what the app has stored.

import { dialogButton, form } from "../forms.js";
import { announce } from "../notices.js";
import { post, remove } from "../server.js";
import { field, h } from "../views/common/dom.js";

export function renameButton(stored, changed, attributes) {
  function contents(close) {
    const input = h("input", { name: "name", value: stored.name, required: true });
    async function rename({ name }) {
      await post("result/name", { id: stored.id }, { name });
      stored.name = name.trim();
      close();
      await changed();
    }
    return form("Save the name", h("div.rows", field("Name", input)), rename, {
      key: `name ${stored.id}`,
    });
  }
  return dialogButton("Rename", contents, attributes);
}

export function deleteButton(stored, deleted, attributes) {
  function contents(close) {
    const question = `Delete ${stored.name} for good? Its recording stays, and so does every line.`;
    return form("Delete the result", h("p", question), async () => {
      await remove("result", { id: stored.id });
      close();
      await deleted();
      announce(`${stored.name} is deleted.`);
    });
  }
  return dialogButton("Delete", contents, attributes);
}
