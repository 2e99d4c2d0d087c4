// Storing changes to marks and verdicts, and undoing and redoing those made in this tab.

import { isConnected, post, save } from "./api.js";
import { $, toast } from "./dom.js";
import { isRecord, recordOf, set, state, verdictOf, withRecords } from "./state.js";
import { noteChange, showLabel } from "./sync.js";
import { reveal } from "./view.js";

const [done, undone] = [[], []]; // of all labels, as one step may change several

function showButtons() {
  $("#undo").disabled = !done.length;
  $("#redo").disabled = !undone.length;
}

/** Each change is [before, after]. The page shows them once the server has stored them. */
function adopt(changes) {
  const touched = new Set(changes.flat().map((record) => record?.id));
  const kept = [...state.records, ...state.otherRecords].filter(({ id }) => !touched.has(id));
  set(withRecords([...kept, ...changes.map(([, after]) => after).filter(Boolean)], state.status.label));
}

/** Post a change. Resolves to all that the server changed, which includes the records that it overruled. */
export async function store(path, body) {
  try {
    const changes = await post(path, body);
    adopt(changes);
    return changes;
  } finally {
    noteChange();
  }
}

/** `name` says what undoing takes back, and the label on show and `item` come back with it. */
export function remember(name, changes, item = null) {
  if (!changes.length) return;
  done.push({ name, changes, item, label: state.status.label });
  undone.length = 0;
  showButtons();
}

/** A yes for `label`, and a no for the item's own if that is another. Resolves to the yes. */
export async function storeLabel(item, label, expect = verdictOf(item)) {
  const which = isRecord(item) ? { record: recordOf(item) ?? item } : { id: item.id, expect };
  const changes = await store("relabel", { ...which, to: label });
  remember(`giving the label "${label}"`, changes, item);
  return changes.map(([, after]) => after).find((one) => one?.label === label) ?? item;
}

async function reverse(from, to, verb) {
  const step = from.at(-1);
  if (!step) return toast(`There is nothing to ${verb.toLowerCase()}.`);
  let changes;
  try {
    changes = await store("records", { changes: step.changes.map((change) => change.toReversed()) });
  } catch (error) {
    if (isConnected()) from.pop(); // the server would refuse it every time
    throw new Error(`Could not ${verb.toLowerCase()} ${step.name}. ${error.message}`);
  } finally {
    showButtons();
  }
  to.push({ ...from.pop(), changes });
  showButtons();
  toast(`${verb}ne: ${step.name}.`);
  if (step.label !== state.status.label && state.status.labels.includes(step.label)) await showLabel(step.label);
  const [before, after] = changes[0] ?? [];
  const card = state.items.find(({ id }) => id === step.item?.id);
  set({ selected: card ?? recordOf(after) ?? null });
  // Shown in the background, as a missing recording must not make a stored change look refused.
  if (card ?? after ?? before) reveal(card ?? after ?? before).catch(() => {});
}

export const undo = () => save(() => reverse(done, undone, "Undo"));
export const redo = () => save(() => reverse(undone, done, "Redo"));

$("#undo").onclick = undo;
$("#redo").onclick = redo;
showButtons();
