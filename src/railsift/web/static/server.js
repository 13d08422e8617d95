// Requests to the app's own server. A refusal becomes an Error that holds the server's sentence.
// If one value was at fault, the Error also has its `field` and the `reason`.

import { revived } from "./views/common/data.js";
import { h } from "./views/common/dom.js";

const SILENT = "The app does not answer; check that railsift serve is still running.";

/** A list repeats its name, and a name without a value is left out. */
function withQuery(path, query) {
  const pairs = Object.entries(query ?? {}).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, value]),
  );
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}
export const url = (path, query) => withQuery(`api/${path}`, query);
export const page = (name, query) => withQuery(`#/${name}`, query);

function refused(status, text) {
  const { error, ...about } = text.startsWith('{"error"') ? JSON.parse(text) : {};
  const sentence = error || `The app failed with status ${status}; its terminal says why.`;
  return Object.assign(new Error(sentence), about);
}

async function request(method, path, query, body) {
  const options = {
    method,
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(url(path, query), options).catch(() =>
    Promise.reject(new Error(SILENT)),
  );
  if (!response.ok) throw refused(response.status, await response.text());
  return response;
}

const asking =
  (method) =>
  async (...given) =>
    revived(await (await request(method, ...given)).text());
export const [get, post, remove] = ["GET", "POST", "DELETE"].map(asking);

/** Saves the answer as a file, and resolves to the server's notes on it. */
export async function download(...given) {
  const response = await request(...given);
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return decodeURIComponent(response.headers.get("X-Notes") ?? "");
}

/** XMLHttpRequest, since fetch tells nothing of an upload's progress. */
export function upload(file, { onprogress, signal, table = false }) {
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("PUT", url("uploads", { name: file.name, table }));
    sending.upload.onprogress = ({ loaded, total }) => onprogress?.(loaded / total);
    sending.onload = ({ target: { status, responseText } }) =>
      status === 200 ? resolve(JSON.parse(responseText)) : reject(refused(status, responseText));
    sending.onerror = () => reject(new Error(SILENT));
    sending.onabort = () => reject(new Error("The upload was cancelled."));
    signal?.addEventListener("abort", () => sending.abort());
    sending.send(file);
  });
}
