// The labels: choosing the one on show, naming, adding and removing them, and their number keys.

import { inTurn, post, save } from "./api.js";
import { $, ask, element, labelColour, toast } from "./dom.js";
import { whole } from "./format.js";
import { relabelMark } from "./marks.js";
import { hasSeveralLabels, isMarking, on, state } from "./state.js";
import { refresh, showLabel } from "./sync.js";
import { judge } from "./verdicts.js";

const KEYS = 9;
let [shown, shownLabel] = [];

/** Give the selected call this label, or with none selected show the label. */
function giveLabel(label) {
  if (isMarking()) return relabelMark(label);
  return state.selected ? judge(null, label) : inTurn(() => showLabel(label));
}

export function pressNumber({ key }) {
  const label = hasSeveralLabels() && state.status.labels[key - 1];
  if (label) return giveLabel(label);
  toast(hasSeveralLabels() ? `There is no label ${key}.` : 'Number keys choose among labels. "Add another" makes a second.');
}

export const turnLabel = (turn) =>
  inTurn(() => {
    const { label, labels } = state.status;
    return showLabel(labels.at((labels.indexOf(label) + turn) % labels.length));
  });

const keyOf = (number) => (number < KEYS ? String(number + 1) : "");
const howToGive = (number) => `${keyOf(number) ? `Press ${keyOf(number)}` : "Shift-click it"} to give the selected call this label.`;

function chip(label, number, yeses) {
  const button = element(
    "button",
    {
      role: "radio",
      ariaChecked: label === state.status.label,
      title: `Show "${label}". ${howToGive(number)}`,
      onclick: ({ shiftKey }) => (shiftKey ? giveLabel(label) : inTurn(() => showLabel(label))),
    },
    element("kbd", {}, keyOf(number)),
    element("span", {}, label),
    element("small", { className: "muted", title: "Marks and yeses" }, whole(yeses)),
  );
  button.style.setProperty("--tone", labelColour(number));
  return button;
}

function showChips() {
  const { label, labels } = state.status;
  const yeses = new Map(labels.map((one) => [one, 0]));
  for (const one of [...state.records, ...state.otherRecords])
    if (one.verdict === "yes") yeses.set(one.label, yeses.get(one.label) + 1);
  const now = JSON.stringify([label, ...yeses]);
  if (now === shown) return;
  shown = now;
  $("#labels").replaceChildren(...labels.map((one, at) => chip(one, at, yeses.get(one))));
  if (label !== shownLabel) $("#labels [aria-checked=true]").scrollIntoView({ block: "nearest" });
  shownLabel = label;
}

function show() {
  const { label, named_by_file: fixed } = state.status;
  if (document.activeElement !== $("#label")) $("#label").value = label;
  $("#label").hidden = fixed;
  $("#labels").hidden = !fixed && !hasSeveralLabels();
  $("#remove-label").hidden = fixed || !hasSeveralLabels() || state.records.length > 0;
  $("#relabel-hint").hidden = $("#all-labels").parentElement.hidden = !hasSeveralLabels();
  $("#cards").style.setProperty("--mark", labelColour(state.status.labels.indexOf(label)));
  if (hasSeveralLabels() || fixed) showChips();
}

const change = (path, label) => save(async () => showLabel(await post(path, { label })));

$("#label").onkeydown = (event) => event.key === "Enter" && event.target.blur();
$("#label").onchange = ({ target }) => change("label", target.value);
$("#remove-label").onclick = () => change("labels/remove");
$("#add-label").onclick = async () => {
  const name = element("input", { type: "text", maxLength: 200, ariaLabel: "Name", autofocus: true });
  name.onkeyup = ({ key }) => key === "Enter" && name.value && $("#question").close("yes");
  if (!(await ask("Name another call", "Add", name))) return;
  // Someone who has a card in hand wants to give it the new label, not to leave it.
  if (isMarking() || !state.selected) return change("labels", name.value);
  const label = await save(() => post("labels", { label: name.value }).finally(refresh));
  toast(`Added "${label}". ${howToGive(state.status.labels.indexOf(label))}`);
};
on("status records", show);
