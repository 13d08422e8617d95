// The folder: upload or open a recording, return to a result, or open a line.

import { get, page, upload } from "./server.js";
import { button, field, fill, h, problem, section } from "./views/dom.js";
import { figure } from "./views/format.js";
import { plainTable } from "./views/table.js";
import { progressView } from "./work.js";

const STATES = { running: "in progress", cancelling: "stopping" };
const KINDS = { model: "saved model", setup: "setup file" };

export async function homePage({ choices, reload, signal }) {
  const [files, jobs] = await Promise.all([get("files"), get("jobs")]);
  const link = (file) =>
    file.kind === "data"
      ? h("a", { href: page("open", { path: file.path }) }, file.path)
      : [file.path, h("span.quiet", ` ${KINDS[file.kind]}`)];
  const own = files.filter((file) => file.kind !== "line");
  const listing = h("div.scroll.tall");
  const list = (text) => {
    const shown = own.filter((file) => file.path.toLowerCase().includes(text.toLowerCase()));
    const typed = h("a", { href: page("open", { path: text }) }, `Open ${text} all the same`);
    fill(
      listing,
      shown.length
        ? fileTable(shown, link)
        : h("p.empty", text ? typed : "There is no recording here yet; upload one."),
    );
  };
  list("");
  const search = h("input", { type: "search", oninput: ({ target }) => list(target.value) });
  return [
    h("header.title", h("h1", "Recordings")),
    dropZone(reload, signal),
    jobList("Results", jobs, "run"),
    h(
      "section",
      h("header", h("h2", `In the folder ${choices.folder}`), field("Find", search)),
      listing,
    ),
  ];
}

/** The jobs of one kind, each leading to the page of that name. */
export function jobList(title, jobs, kind) {
  const columns = [
    { title: "Name", value: (job) => h("a", { href: page(kind, { id: job.id }) }, job.title) },
    { title: "State", value: (job) => STATES[job.state] ?? job.state },
  ];
  const own = jobs.filter((job) => job.kind === kind);
  return own.length > 0 && section(title, plainTable(columns, own));
}

function fileTable(files, link) {
  const changed = (file) => new Date(1000 * file.modified_s).toLocaleString("sv").slice(0, 16);
  const size = ({ bytes }) =>
    bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${figure(bytes / 1e6)} MB`;
  return plainTable(
    [
      { title: "File", value: link },
      { title: "Size", numeric: true, value: size },
      { title: "Changed", numeric: true, value: changed },
    ],
    files,
  );
}

function dropZone(reload, left) {
  const status = h("div");
  async function send(file) {
    if (!file) return;
    const cancel = new AbortController();
    const view = progressView(`Uploading ${file.name}`, () => cancel.abort());
    fill(status, view.node);
    try {
      const kept = await upload(file, {
        onprogress: (share) => view.show("", share),
        signal: cancel.signal,
      });
      if (left.aborted) return;
      if (kept.kind === "data") location.hash = page("open", { path: kept.path });
      else reload();
    } catch (error) {
      fill(status, problem(error));
    }
    input.value = "";
  }
  const input = h("input", { type: "file", hidden: true, onchange: () => send(input.files[0]) });
  const ondrop = (event) => {
    event.preventDefault();
    send(event.dataTransfer.files[0]);
  };
  const zone = h(
    "div.drop",
    { ondrop, ondragover: (event) => event.preventDefault() },
    button("Upload a file", () => input.click(), { class: "primary" }),
    h("p", "or drop it here. It is kept in this app's folder, under uploads."),
    h(
      "p.quiet",
      "A recording in Parquet, CSV, MDF, TDMS, HDF5, MATLAB or Excel; or a saved model or setup file.",
    ),
    input,
  );
  return [zone, status];
}
