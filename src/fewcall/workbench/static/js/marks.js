// Adding, changing and deleting marks, and withdrawing verdicts.

import { save } from "./api.js";
import { $, toast } from "./dom.js";
import { remember, store, storeLabel } from "./history.js";
import { isMark, labelOf, on, recordOf, set, state } from "./state.js";
import { showLabel } from "./sync.js";
import { selectedInView } from "./view.js";

/** The server refuses if another tab has altered `before`. */
async function storeUndoably(name, before, after) {
  const changes = await store("records", { changes: [[before, after]] });
  remember(name, changes, state.selected);
  const overruled = changes.length - 1;
  if (overruled) toast(`This replaces ${overruled > 1 ? "earlier ones" : "an earlier mark or verdict"} on the same call.`);
  return changes[0][1];
}

export const changeMark = (before, after) =>
  save(async () => {
    const name = before ? "adjusting a mark" : "a new mark";
    set({ selected: await storeUndoably(name, before, { ...after, id: before?.id ?? null }) });
  });

/** Looks at the selection only when its turn comes, as an earlier key may still be changing it. */
const changeSelected = (missing, change) =>
  save(() => {
    const item = selectedInView(missing);
    if (item) return recordOf(item) ? change(recordOf(item)) : toast(missing);
  });

export const deleteSelected = () =>
  changeSelected("Select a mark or a verdict to delete it.", (record) =>
    storeUndoably(`deleting a ${isMark(record) ? "mark" : "verdict"}`, record, null),
  );

export const toggleCounter = () =>
  changeSelected("Select a mark first.", (record) =>
    storeUndoably("changing a mark", record, { ...record, verdict: record.verdict === "no" ? "yes" : "no" }),
  );

/** While marking, the page follows the mark, so that the next box has its label too. */
export const relabelMark = (label) =>
  save(async () => {
    if (!state.selected) return showLabel(label);
    const item = selectedInView();
    if (!item) return;
    const said = labelOf(item) === label && recordOf(item)?.verdict === "yes";
    const selected = said ? item : await storeLabel(item, label);
    if (state.step === "mark") await showLabel(label);
    set({ selected });
  });

$("#delete").onclick = deleteSelected;
$("#counter").onclick = toggleCounter;

on("selected records", () => {
  const record = recordOf(state.selected);
  $("#delete").disabled = $("#counter").disabled = !record;
  $("#counter").firstChild.textContent = record?.verdict === "no" ? "This call " : "Not this call ";
});
