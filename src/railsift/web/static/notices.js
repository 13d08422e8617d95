// Messages in the corner of the window, for what has no other place on the page.

import { button, fill, h, problem } from "./views/common/dom.js";

const NEWS_MS = 12_000;
const tray = document.querySelector(".notices");

function addNotice(selector, role, text, actions) {
  const dismiss = button("×", null, { class: "link", "aria-label": "Dismiss" });
  const node = h(selector, { role }, h("span", text), actions, dismiss);
  node.onclick = ({ target }) => target.closest("a, button") && node.remove();
  return tray.appendChild(node);
}

/**
 * Tell of something that went well, perhaps with a link or a button such as Undo. It goes with the
 * next piece of news, on leaving the page, or after a while, so it never outlives its truth.
 */
export function announce(text, ...actions) {
  clearNews();
  const node = addNotice("div.news", "status", text, actions);
  setTimeout(() => node.remove(), NEWS_MS);
}

export function clearNews() {
  for (const node of tray.querySelectorAll(".news")) node.remove();
}

/**
 * Show a refusal in `box`. If there is none, or its dialog or page has gone, the refusal goes to
 * the corner, and stays until it is dismissed.
 */
export function showRefusal(error, box) {
  if (error.name === "AbortError") return; // The user left, and the work tells of its own end.
  if (box?.isConnected) fill(box, problem(error));
  else addNotice("div.problem", "alert", error.message);
}
