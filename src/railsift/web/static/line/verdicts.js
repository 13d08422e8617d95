// Verdicts: entering one, taking one back, and importing those of a workbook.
//
// A verdict can close a defect, so no single click or letter gives one. A key or a button only
// chooses it, and Save enters it. The choice is dropped on leaving the site, so that a second
// click on Save finds nothing to enter for the next.

import { tableField } from "./place.js";
import { form, pathsOf } from "../forms.js";
import { announce, showRefusal } from "../notices.js";
import { get, post } from "../server.js";
import { button, field, fill, h, problem } from "../views/common/dom.js";
import { counted } from "../views/common/format.js";
import { onKeys } from "../views/common/keys.js";

const WORD_GAP_MS = 1000;

/** What was typed for a line's sites and not yet saved. It outlasts the tab and the server. */
function draftsOf(folder, line) {
  const item = `verdict drafts ${folder}/${line.path}`;
  const read = () => JSON.parse(localStorage.getItem(item)) ?? {};
  return {
    of: (site) => read()[site.site],
    keep: (site, draft) =>
      localStorage.setItem(item, JSON.stringify({ ...read(), [site.site]: draft })),
    forget: () => localStorage.removeItem(item),
  };
}

/** `list()` gives the work list's view, and `siteChanged(site, now)` hears of each change. */
export function verdictEntry(report, { list, siteChanged, folder, signal }) {
  const { verdicts, verdicts_with_kind, kinds, today } = report;
  const drafts = (site) => draftsOf(folder, site.owner);
  let [site, verdict, kind, isSaving] = [null, "", "", false];

  const chip = (word, key, onclick) =>
    button([h("kbd", { "aria-hidden": "true" }, key), word], () => onclick(word), { value: word });
  const keyOf = (word) => word[0].toUpperCase();
  const verdictChips = verdicts.map((word) => chip(word, keyOf(word), chooseVerdict));
  const kindChips = [
    ...kinds.map((word, n) => chip(word, n + 1, chooseKind)),
    button("not stated", () => chooseKind(""), { value: "" }),
  ];
  const note = h("input", { maxlength: 2000, autocomplete: "off", oninput: keep });
  const date = h("input", { type: "date", value: today, max: today, required: true });
  const [saving, box] = [h("button.primary"), h("div")];
  const panel = h(
    "form.verdict",
    { "aria-label": "Verdict", onsubmit: (event) => (event.preventDefault(), save()) },
    h("div.controls", { role: "group", "aria-label": "What the crew found" }, verdictChips),
    h("div.controls.kinds", { role: "group", "aria-label": "Kind found" }, kindChips),
    field("Note", note),
    h("div.controls", field("Date", date), saving),
    box,
  );

  function draw() {
    const takesKind = !verdict || verdicts_with_kind.includes(verdict);
    for (const one of verdictChips) one.ariaPressed = one.value === verdict;
    for (const one of kindChips) [one.ariaPressed, one.disabled] = [one.value === kind, !takesKind];
    fill(saving, `Save for ${site.site}`);
    saving.ariaDisabled = !verdict || isSaving;
  }

  function keep() {
    const isUntouched = !note.value && kind === site.found_kind;
    drafts(site).keep(site, isUntouched ? undefined : { note: note.value, kind });
    list().table.redraw(site);
  }

  function chooseVerdict(word) {
    verdict = word;
    fill(box);
    draw();
  }

  function chooseKind(word) {
    kind = word;
    keep();
    draw();
  }

  function show(next) {
    if (next !== site) [verdict, site] = ["", next];
    if (!site) return;
    const draft = drafts(site).of(site);
    [note.value, kind] = [draft?.note ?? "", draft?.kind ?? site.found_kind];
    fill(box);
    draw();
  }

  async function send(path, own, body) {
    const {
      site: [now],
      entry,
    } = await post(path, { store: own.owner.path }, { site: own.site, ...body });
    return {
      now,
      entry,
      standing: `It is ${now.on_work_list ? "on" : "off"} the work list: ${now.reason}.`,
    };
  }

  async function save() {
    if (isSaving || !site || !panel.reportValidity()) return;
    if (!verdict) return askForVerdict();
    const [own, draft] = [site, { note: note.value, kind }];
    const given = { verdict, note: note.value, date: date.value, row_key: own.row_key };
    isSaving = true;
    draw();
    try {
      const found = verdicts_with_kind.includes(verdict) ? kind : "";
      const { now, entry, standing } = await send("line/verdicts", own, { ...given, kind: found });
      // Whatever was typed while the verdict was on its way is not in it, and so is kept.
      if ((drafts(own).of(own)?.note ?? "") === draft.note) drafts(own).keep(own, undefined);
      if (own === site) {
        verdict = "";
        list().table.step(1);
        list().table.node.focus({ preventScroll: true });
      }
      siteChanged(own, now);
      const undo = button("Undo", () => withdraw(own, entry, draft));
      announce(`${own.site}: ${given.verdict}, ${given.date}. ${standing}`, undo);
    } catch (error) {
      const refusal = new Error(`The verdict for ${own.site} was not saved. ${error.message}`);
      showRefusal(refusal, own === site ? box : null);
    }
    isSaving = false;
    if (site) draw();
  }

  function askForVerdict() {
    if (!drafts(site).of(site)) return;
    fill(box, problem(new Error("This is kept, but not saved: choose what the crew found.")));
  }

  /** Undo puts the verdict's note and kind back in the form, as `draft`. */
  async function withdraw(own, entry, draft) {
    try {
      const { now, standing } = await send("line/withdrawals", own, { entry });
      if (draft?.note || draft?.kind) drafts(own).keep(own, draft);
      siteChanged(own, now);
      if (draft) list().reveal(own);
      announce(`The verdict for ${own.site} is withdrawn. ${standing}`);
    } catch (error) {
      showRefusal(error);
    }
  }

  let strayAt = -Infinity;
  onKeys((event) => {
    if (!site || event.repeat || event.key.length > 1) return;
    const word = verdicts.find((one) => keyOf(one) === event.key.toUpperCase());
    const named = kinds[event.key - 1];
    // Any other key shows that words are being typed in the wrong place, and those choose nothing.
    if (!(word || named || event.key === " ") || event.timeStamp - strayAt < WORD_GAP_MS) {
      strayAt = event.timeStamp;
      chooseVerdict("");
    } else if (word) chooseVerdict(word);
    else if (named) chooseKind(named);
  }, signal);
  const onShortcut = (event) => {
    const isSave = event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat;
    if (!isSave || document.querySelector("dialog")) return;
    event.preventDefault();
    save();
  };
  addEventListener("keydown", onShortcut, { signal });

  // The second click of a double click would fall on the next verdict's button.
  const withdrawal = (row, own) =>
    button("Withdraw", ({ detail }) => detail < 2 && withdraw(own, row.entry), { class: "link" });
  return {
    show,
    forgetDrafts: (line) => draftsOf(folder, line).forget(),
    actions: {
      panel,
      verdict: withdrawal,
      verdictCell: (own) => [own.verdict, drafts(own).of(own) && h("i.unsaved", "not saved")],
      keys: [
        [verdicts.map(keyOf), "choose the verdict"],
        [[`1–${kinds.length}`], "choose the kind"],
        [["Ctrl", "Enter"], "save, and go to the next site"],
      ],
    },
  };
}

export async function importForm({ lines }, close, changed) {
  const files = pathsOf(await get("files"), "data");
  const about =
    "Choose the exported workbook that crews have filled in, or any table of site and verdict. " +
    "Each row is imported only once, and a file with one bad row imports nothing.";
  const fields = h(
    "div.rows",
    h("p.quiet", about),
    tableField("Workbook", "file", "choose", files),
  );
  return form("Import", fields, async ({ file }) => {
    const store = lines.map((line) => line.path);
    const { imported, notes } = await post("line/imports", { store }, { file });
    close();
    await changed(`Imported ${counted(imported, "new verdict")}.`, notes);
  });
}
