// Yes, no, unsure, or another label. The selection moves on at once; a verdict shows only when it is stored.

import { save } from "./api.js";
import { choose } from "./cards.js";
import { neighbour } from "./detections.js";
import { $$, toast } from "./dom.js";
import { remember, store, storeLabel } from "./history.js";
import { confirmedNights, nightKey } from "./presence.js";
import { givenLabel, isMarking, isRecord, labelOf, on, recordOf, set, state, verdictOf } from "./state.js";
import { loadItems } from "./steps.js";
import { selectedInView } from "./view.js";

/** The server refuses if the verdict is no longer `expect`, because another tab has changed it. */
async function storeVerdict(item, verdict, label, expect) {
  try {
    // A yes also takes back another label that the call was given.
    if (label || (verdict === "yes" && givenLabel(item))) return await storeLabel(item, label ?? labelOf(item), expect);
    const before = recordOf(item) ?? item;
    const changes = await (isRecord(item)
      ? store("records", { changes: [[before, { ...before, verdict }]] })
      : store("verdicts", { id: item.id, verdict, expect }));
    remember(`a verdict of ${verdict}`, changes, item);
  } finally {
    state.saving.delete(item.id);
    set({ saving: state.saving });
  }
}

function nextAfter(item, verdict) {
  const at = state.items.findIndex(({ id }) => id === item.id);
  if (at < 0) return isMarking() || labelOf(item) !== state.status.label ? item : neighbour(1);
  if (isRecord(item)) return state.items[at + 1] ?? item;
  // One yes confirms a site and night, so its other cards are passed over.
  const confirmed = state.presence ? confirmedNights() : new Set();
  if (state.presence && verdict === "yes") confirmed.add(nightKey(item));
  const open = (one) => !verdictOf(one) && !state.saving.has(one.id) && !confirmed.has(nightKey(one));
  return state.items.slice(at + 1).find(open) ?? state.items.find(open);
}

/** Give the selected call a verdict, or else a `label`. */
export async function judge(verdict, label = null) {
  const item = selectedInView("Select a card or a detection to judge it.");
  if (!item) return;
  if (state.saving.has(item.id)) return toast("The last verdict on this one is still being stored.");
  verdict ??= label === labelOf(item) ? "yes" : "no";
  const before = verdictOf(item);
  set({ saving: state.saving.add(item.id) });
  const stored = save(() => storeVerdict(item, verdict, label, before));
  await null; // so that the verdict's request leaves before the next card is drawn
  const next = nextAfter(item, verdict);
  if (!next) set({ selected: null });
  else if (next !== item) choose(next);
  const given = await stored;
  if (given && next === item && !state.items.includes(item) && state.selected?.id === item.id) set({ selected: given });
  if (!next && state.step === "judge") await loadItems();
}

for (const button of $$("[data-verdict]")) button.onclick = () => judge(button.dataset.verdict);
on("selected", () => $$("[data-verdict]").forEach((button) => (button.disabled = !state.selected)));
