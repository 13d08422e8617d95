// Waiting for the server: progress, and cancelling.

import { announce } from "./notices.js";
import { get, post } from "./server.js";
import { button, fill, h } from "./views/dom.js";

const POLL_MS = { first: 20, longest: 300 };

export function progressView(title, oncancel) {
  const [step, bar] = [h("p.quiet", { role: "status" }), h("progress")];
  return {
    node: h("section.progress", h("header", h("h2", title), button("Cancel", oncancel)), bar, step),
    show(text, share) {
      if (step.textContent !== text) fill(step, text);
      if (share == null) bar.removeAttribute("value");
      else bar.value = share;
    },
  };
}

export const isRunning = (job) => ["running", "cancelling"].includes(job.state);

export const stepOf = (job) => (job.state === "cancelling" ? "Stopping" : job.step);

/**
 * Shows a job in `box` until it is over, and rejects if it failed. It is still followed once
 * `signal` has aborted: its end is then announced, and the caller gets an AbortError.
 */
export async function finished(id, box, signal) {
  let [job, pause] = [await get(`jobs/${id}`), POLL_MS.first];
  const view = progressView(job.title, () => post(`jobs/${id}/cancel`));
  try {
    while (isRunning(job)) {
      // Quick work shows no bar, which would only flash.
      if (pause === POLL_MS.longest && !box.contains(view.node)) fill(box, view.node);
      view.show(stepOf(job), job.share);
      await new Promise((resolve) => setTimeout(resolve, pause));
      pause = Math.min(2 * pause, POLL_MS.longest);
      job = await get(`jobs/${id}`);
    }
  } finally {
    view.node.remove();
  }
  if (job.state === "failed")
    throw new Error(signal.aborted ? `${job.title}: ${job.error}` : job.error);
  if (job.state === "done" && signal.aborted) announce(`${job.title}: done.`);
  signal.throwIfAborted();
  if (job.state === "cancelled") throw new Error(`${job.title}: cancelled.`);
}
