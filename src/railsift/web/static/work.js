// Waiting for the server: progress, cancelling, and the list of work that goes on by itself.

import { announce, showRefusal } from "./notices.js";
import { get, page, post, remove } from "./server.js";
import { button, fill, h, problem } from "./views/common/dom.js";

const POLL_MS = { first: 20, longest: 300, idle: 3000 };
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const cancel = (id) => post(`jobs/${id}/cancel`).catch(showRefusal);
const followed = new Map(); // The jobs whose end this tab tells of, each with its box.

export function progressView(title, oncancel) {
  const [step, bar] = [h("span.quiet", { role: "status" }), h("progress")];
  return {
    node: h("div.progress", h("b", title), step, bar, button("Cancel", oncancel)),
    show(text, share) {
      if (step.textContent !== text) fill(step, text);
      if (share == null) bar.removeAttribute("value");
      else bar.value = share;
    },
  };
}

export const isRunning = (job) => ["running", "cancelling"].includes(job.state);

const stepOf = (job) => (job.state === "cancelling" ? "Stopping" : job.step);

/**
 * Shows a job in `box` until it is over, and rejects if it failed. It is still followed once
 * `signal` has aborted: its end is then announced, and the caller gets an AbortError.
 */
export async function finished(id, box, signal) {
  let [job, wait] = [await get(`jobs/${id}`), POLL_MS.first];
  const view = progressView(job.title, () => cancel(id));
  followed.set(id, box);
  try {
    while (isRunning(job)) {
      // Quick work shows no bar, which would only flash.
      if (wait === POLL_MS.longest && !box.contains(view.node)) {
        fill(box, view.node);
        view.node.scrollIntoView({ block: "nearest" });
      }
      view.show(stepOf(job), job.share);
      await pause(wait);
      wait = Math.min(2 * wait, POLL_MS.longest);
      job = await get(`jobs/${id}`);
    }
  } catch (error) {
    followed.delete(id);
    throw error;
  } finally {
    view.node.remove();
  }
  if (job.state === "failed") {
    await remove(`jobs/${id}`);
    throw new Error(signal?.aborted ? `${job.title}: ${job.error}` : job.error);
  }
  if (job.state === "done" && signal?.aborted) {
    const where = job.kind === "line" ? { store: job.subject, added: id } : { id: job.result };
    const link = job.kind !== "rate" && h("a", { href: page(job.kind, where) }, "Open");
    announce(`${job.title}: done.`, link);
  }
  signal?.throwIfAborted();
  if (job.state === "cancelled") throw new Error(`${job.title}: cancelled.`);
  return job;
}

/**
 * The running jobs of some kinds, kept up to date until `signal` aborts, and each failure that no
 * page has told of. `onend()` is called when a job has ended.
 */
export function jobsView(kinds, signal, onend) {
  const [node, silence, views] = [h("div.jobs"), h("div"), new Map()];
  let ended = null;

  function failureView({ id, title, error }) {
    const dismiss = () => remove(`jobs/${id}`).then(update).catch(showRefusal);
    const text = h("span", `${title}: ${error}`);
    return { node: h("div.problem.failure", { role: "alert" }, text, button("Dismiss", dismiss)) };
  }

  function show(jobs) {
    const isShown = ({ id, state }) =>
      isRunning({ state }) ? !followed.get(id)?.isConnected : state === "failed" && !followed.has(id);
    const shown = new Map(jobs.filter(isShown).map((job) => [`${job.id} ${isRunning(job)}`, job]));
    for (const [key, view] of views) {
      if (!shown.has(key) && views.delete(key)) view.node.remove();
    }
    for (const [key, job] of [...shown].reverse()) {
      if (!views.has(key)) {
        const view = isRunning(job) ? progressView(job.title, () => cancel(job.id)) : failureView(job);
        node.append(views.set(key, view).get(key).node);
      }
      views.get(key).show?.(stepOf(job), job.share);
    }
  }

  async function update() {
    const jobs = (await get("jobs")).filter((job) => kinds.includes(job.kind));
    const over = jobs.filter((job) => !isRunning(job)).map((job) => job.id).join();
    if (ended !== null && ended !== over) onend();
    ended = over;
    fill(silence);
    show(jobs);
    return jobs.some(isRunning);
  }

  function showSilence(error) {
    show([]);
    fill(silence, problem(error));
    ended = "unknown";
  }

  async function watch(isBusy) {
    for (;;) {
      await pause(isBusy ? POLL_MS.longest : POLL_MS.idle);
      if (signal.aborted) return;
      isBusy = await update().catch(showSilence);
    }
  }
  return { node: [silence, node], start: async () => void watch(await update()) };
}
