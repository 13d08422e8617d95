// Sending files to the app's folder, one after another.

import { announce, showRefusal } from "../notices.js";
import { page, upload } from "../server.js";
import { button, fill, h } from "../views/common/dom.js";
import { counted } from "../views/common/format.js";
import { progressView } from "../work.js";

export function uploadView(refresh, left) {
  const [status, refusals] = [h("div"), h("div")];

  async function send(files) {
    const [cancel, kept] = [new AbortController(), []];
    fill(refusals);
    for (const [n, file] of files.entries()) {
      if (cancel.signal.aborted) break;
      const view = progressView(`Uploading ${file.name}`, () => cancel.abort());
      const onprogress = (share) => view.show(`File ${n + 1} of ${files.length}`, share);
      status.append(view.node);
      try {
        kept.push(await upload(file, { onprogress, signal: cancel.signal }));
      } catch (error) {
        showRefusal(error, refusals.appendChild(h("div")));
      }
      view.node.remove();
    }
    if (!kept.length) return;
    const path = kept.filter((entry) => entry.kind === "data").map((entry) => entry.path);
    const opening = page("open", { path });
    // With a file missing, the rest could pass for a whole run, so they do not open by themselves.
    if (path.length && kept.length === files.length && !left.aborted) location.hash = opening;
    else {
      const link = path.length > 0 && h("a", { href: opening }, "Open");
      announce(`${counted(kept.length, "file")} of ${files.length} uploaded.`, link);
      if (!left.aborted) await refresh().catch(showRefusal);
    }
  }

  function onchange() {
    send([...input.files]);
    input.value = "";
  }
  function ondrop(event) {
    event.preventDefault();
    send([...event.dataTransfer.files]);
  }
  const input = h("input", { type: "file", multiple: true, hidden: true, onchange });
  const zone = h(
    "div.drop",
    { ondrop, ondragover: (event) => event.preventDefault() },
    button("Upload files", () => input.click(), { class: "primary" }),
    h(
      "div",
      h("p", "or drop them here: runs, the parts of one run, or a run with its receiver's file."),
      h("p.quiet", "Setups and saved models go here too. All are kept in the folder uploads."),
    ),
    input,
  );
  return [zone, status, refusals];
}
