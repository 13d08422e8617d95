// Keys that act on the whole page, and the hint that shows them.

import { h } from "./dom.js";

/** Calls `listener` for each plain key that is meant for neither a form's control nor a dialog. */
export function onKeys(listener, signal) {
  const heard = (event) => {
    const isTaken = event.target.closest?.("input, select, textarea, dialog");
    const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
    if (!isTaken && !isShortcut && !event.defaultPrevented) listener(event);
  };
  addEventListener("keydown", heard, { signal });
}

/** Pairs of a list of keys and what they do. */
export const keysHint = (pairs) =>
  h(
    "span.keys",
    pairs.map(([keys, action]) =>
      h(
        "span",
        keys.map((key) => h("kbd", key)),
        action,
      ),
    ),
  );
