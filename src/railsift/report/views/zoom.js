// Zooming and panning along the track, for any stack of plots.

import { button, h } from "./common/dom.js";

/** Calls `changed(range)` on each move, and `clicked(position, heightShare, area)` on a click. */
export function zoomer(stack, whole, { shortest, changed, clicked }) {
  let range = whole;
  const span = () => range[1] - range[0];
  const box = () => stack.querySelector(".area").getBoundingClientRect();
  const positionAt = (clientX) => range[0] + (span() * (clientX - box().left)) / box().width;

  function show(low, high) {
    const length = Math.min(Math.max(high - low, shortest), whole[1] - whole[0]);
    const start = Math.min(Math.max((low + high - length) / 2, whole[0]), whole[1] - length);
    range = [start, start + length];
    changed(range);
  }
  const scale = (factor, about = range[0] + span() / 2) =>
    show(...range.map((end) => about + factor * (end - about)));
  const pan = (share) => show(...range.map((end) => end + share * span()));

  /** Bring a stretch into view at the same magnification, unless some of it is in view already. */
  function follow(low, high) {
    if (high >= range[0] && low <= range[1]) return;
    const middle = (low + high) / 2;
    show(middle - span() / 2, middle + span() / 2);
  }

  stack.addEventListener("pointerdown", (down) => {
    const area = down.target.closest(".area");
    if (!area || down.button) return;
    const [brush, done] = [stack.appendChild(h("div.brush")), new AbortController()];
    const ends = (event) => [
      Math.min(down.clientX, event.clientX),
      Math.max(down.clientX, event.clientX),
    ];
    const on = (name, listener) => addEventListener(name, listener, { signal: done.signal });
    done.signal.onabort = () => brush.remove();
    on("pointercancel", () => done.abort());
    on("pointermove", (move) => {
      const [left, right] = ends(move);
      const origin = stack.getBoundingClientRect().left;
      Object.assign(brush.style, { left: `${left - origin}px`, width: `${right - left}px` });
    });
    on("pointerup", (up) => {
      done.abort();
      const [left, right] = ends(up);
      if (right - left > 4) show(positionAt(left), positionAt(right));
      else clicked(positionAt(left), down.offsetY / area.clientHeight, area);
    });
  });
  const wheel = (event) => {
    if (!event.ctrlKey) return; // A plain wheel scrolls the page; a pinch arrives with Ctrl.
    event.preventDefault();
    scale(Math.exp(Math.max(Math.min(event.deltaY / 200, 0.7), -0.7)), positionAt(event.clientX));
  };
  stack.addEventListener("wheel", wheel, { passive: false });

  const controls = h(
    "div.controls",
    h("span.quiet", "Drag to zoom; click a mark to choose it."),
    button("←", () => pan(-0.5), { "aria-label": "Pan left" }),
    button("→", () => pan(0.5), { "aria-label": "Pan right" }),
    button("+", () => scale(1 / 4), { "aria-label": "Zoom in" }),
    button("−", () => scale(4), { "aria-label": "Zoom out" }),
    button("Show all", () => show(...whole)),
  );
  return { controls, show, follow, range: () => range };
}
