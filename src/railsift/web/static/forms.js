// Forms that keep what was typed and point at the field that is refused, and dialogs to hold them.

import { showRefusal } from "./notices.js";
import { button, fill, h, problem } from "./views/common/dom.js";
import { parseNumber } from "./views/common/format.js";

/** What a user has typed and not yet saved. It lasts as long as the browser's tab. */
export function draftOf(key) {
  const item = `draft ${key}`;
  return {
    read: () => JSON.parse(sessionStorage.getItem(item)),
    write: (value) => sessionStorage.setItem(item, JSON.stringify(value)),
    forget: () => sessionStorage.removeItem(item),
  };
}

/** An error about the control of this name. A form shows the reason after the control's label. */
export const fieldError = (field, reason) =>
  Object.assign(new Error(`${reason}.`), { field, reason });

/** The number in a `numberInput`, or null if it is empty. */
export function numberIn(control) {
  try {
    return parseNumber(control.value);
  } catch (error) {
    throw fieldError(control.name, error.message.slice(0, -1));
  }
}

const EDITS = ["input", "change"];
const stateOf = (control) => (control.type === "checkbox" ? "checked" : "value");
const namedIn = (node) => [...node.elements].filter(({ name, type }) => name && type !== "file");
const labelOf = (control) => control.ariaLabel ?? control.labels?.[0]?.textContent ?? "";

/** Texts, but a boolean for a checkbox, and a number or null for a `numberInput`. */
function valuesIn(node) {
  const inUse = namedIn(node).filter((control) => !control.disabled && !control.closest("[hidden]"));
  const valueOf = (control) =>
    control.inputMode === "decimal" ? numberIn(control) : control[stateOf(control)];
  return Object.fromEntries(inUse.map((control) => [control.name, valueOf(control)]));
}

/** Mark the control that an error is about, and return the error in the words of its label. */
export function pointAtField(node, error) {
  const controls = [...node.elements];
  const named = namedIn(node).find(({ name }) => `.${error.field}`.endsWith(`.${name}`));
  // A remedy quotes the label of the field that mends it, less any unit.
  const quoted = controls.find((control) =>
    error.message.includes(`"${labelOf(control).split(/ \(|[,;]/)[0]}"`),
  );
  const control = named ?? quoted;
  if (!control) return error;
  control.ariaInvalid = "true";
  control.closest("details")?.setAttribute("open", "");
  return named ? new Error(`${labelOf(named)}: ${error.reason}.`) : error;
}

/** A handler that disables its button while it works, and shows any refusal in `box`. */
export const attempt = (box, work) => async (event) => {
  event.preventDefault();
  const control = event.submitter ?? event.currentTarget;
  control.disabled = true;
  fill(box);
  try {
    await work(event);
  } catch (error) {
    showRefusal(error, box);
  }
  control.disabled = false;
};

/**
 * `onsubmit(values, box)` gets the values of the named controls that show, and the box under them.
 *
 * With a `key`, the controls that the user changes come back when the form is next built, until it
 * is submitted with success. A form that is `lasting` keeps them even then.
 */
export function form(label, contents, onsubmit, { key, lasting = false } = {}) {
  const [box, draft] = [h("div"), key && draftOf(key)];
  const submit = attempt(box, async () => {
    for (const control of node.elements) control.ariaInvalid = null;
    try {
      await onsubmit(valuesIn(node), box);
    } catch (error) {
      const worded = pointAtField(node, error);
      node.querySelector("[aria-invalid]")?.focus();
      throw worded;
    }
    if (draft && !lasting) draft.forget();
  });
  const oninput = ({ target }) => (target.ariaInvalid = null);
  const node = h("form", { onsubmit: submit, oninput }, contents, h("button.primary", label), box);
  if (draft) keepDraft(node, key);
  return node;
}

/** The names of the controls in every draft whose key begins so. */
export const draftNames = (start) =>
  new Set(
    Object.keys(sessionStorage)
      .filter((item) => item.startsWith(`draft ${start}`))
      .flatMap((item) => JSON.parse(sessionStorage.getItem(item)).map(([name]) => name)),
  );

/** Keep what is typed in a form or a fieldset, and put back what was typed there before. */
export function keepDraft(node, key) {
  const draft = draftOf(key);
  const valuesOf = (controls) => controls.map((control) => [control.name, control[stateOf(control)]]);
  const current = new Map(valuesOf(namedIn(node)));
  const changed = () => valuesOf(namedIn(node)).filter(([name, now]) => now !== current.get(name));
  function restore(values) {
    for (const control of namedIn(node).filter(({ name }) => values.has(name))) {
      const value = values.get(control.name);
      const isOffered = [...(control.options ?? [{ value }])].some((one) => one.value === value);
      if (!isOffered || control[stateOf(control)] === value) continue;
      control[stateOf(control)] = value;
      for (const type of EDITS) control.dispatchEvent(new Event(type, { bubbles: true }));
    }
  }
  // One choice may bring about the options of another, earlier or later in the form.
  for (let pass = 0; pass < 2; pass++) restore(new Map(draft.read()));
  for (const type of EDITS) node.addEventListener(type, () => draft.write(changed()));
  if (changed().length) node.prepend(restoredNote(() => restore(current)));
}

/** Says that a form does not show the current values, and offers to go back to them. */
export function restoredNote(discard) {
  const undo = () => {
    note.remove();
    discard();
  };
  const text = "This shows what you last typed here. ";
  const note = h("p.restored", text, button("Start afresh", undo, { class: "link" }));
  return note;
}

/**
 * Open a dialog, which closes with its page. `contents(close, signal)` builds its body, and the
 * signal aborts when it closes.
 */
export async function openDialog(title, contents) {
  const [closing, home] = [new AbortController(), document.querySelector("main > div")];
  const dialog = h("dialog", { "aria-label": title });
  function close() {
    closing.abort();
    dialog.close();
    dialog.remove();
  }
  dialog.onclose = close;
  addEventListener("hashchange", close, { signal: closing.signal });
  const body = await Promise.resolve(contents(close, closing.signal)).catch(problem);
  if (!home.isConnected || document.querySelector("dialog")) return close();
  fill(dialog, h("header", h("h2", title), button("Close", close)), body);
  home.appendChild(dialog).showModal();
  dialog.querySelector("form :is(input, select, textarea)")?.focus();
}

export const dialogButton = (title, contents, attributes) =>
  button(`${title}…`, () => openDialog(title, contents), attributes);

export const checkbox = (label, attributes) =>
  h("label.field", h("input", { type: "checkbox", ...attributes }), label);

export const pathsOf = (files, kind) =>
  files.filter((file) => file.kind === kind).map((file) => file.path);
