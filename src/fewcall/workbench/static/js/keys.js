// The keyboard, and the help that lists it.

import { choose, moveSelection } from "./cards.js";
import { neighbour } from "./detections.js";
import { $, element, toast } from "./dom.js";
import { turnRecording } from "./header.js";
import { redo, undo } from "./history.js";
import { pressNumber, turnLabel } from "./labels.js";
import { deleteSelected, toggleCounter } from "./marks.js";
import { stop, toggle } from "./player.js";
import { finishStretch } from "./recall.js";
import { cancel, find } from "./search.js";
import { isMarking, set, state } from "./state.js";
import { goTo } from "./steps.js";
import { nudgeThreshold } from "./threshold.js";
import { showAll } from "./toolbar.js";
import { judge } from "./verdicts.js";
import { goBack, pan, zoom } from "./view.js";

const NUMBERS = [..."123456789"];
const sideways = (direction) => (event) =>
  isMarking() || event.shiftKey ? pan(direction / 3) : moveSelection(direction);
const toNeighbour = (direction) => () =>
  neighbour(direction)?.id ? choose(neighbour(direction)) : toast("There is no further detection in this recording.");
const showHelp = () => $("#keys").showModal();

function escape() {
  if (state.playing) return stop();
  return state.status.search.running ? cancel() : set({ selected: null });
}

// What the help shows, what it says, and the action of each key.
const KEYS = [
  ["Drag", "Box a call; with Alt, a counter-example"],
  ["F  I", "Find or Improve", { f: find, i: find }],
  ["Drag a box", "Move it or an edge; with Shift, draw over it"],
  ["Y  N  U", "Yes, no, unsure", { y: () => judge("yes"), n: () => judge("no"), u: () => judge("unsure") }],
  ["Scroll", "Zoom; with Shift, move"],
  ["Z  Shift-Z", "Undo, redo", { z: ({ shiftKey }) => (shiftKey ? redo() : undo()) }],
  ["Right-drag", "Move through the recording"],
  ["Space", "Play or stop", { " ": toggle }],
  ["Drag the kHz axis", "Choose a band; double-click for all"],
  [
    "[  ]",
    "Lower or raise the threshold",
    { "[": () => nudgeThreshold(-0.05), "]": () => nudgeThreshold(0.05) },
  ],
  [
    "+  −  0",
    "Zoom in, out, or to everything",
    { "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), 0: showAll },
  ],
  [",  .", "Previous or next detection in time", { ",": toNeighbour(-1), ".": toNeighbour(1) }],
  [
    "←  →  ↑  ↓",
    "Move in time, or among the cards",
    {
      arrowleft: sideways(-1),
      arrowright: sideways(1),
      arrowup: () => moveSelection(0, -1),
      arrowdown: () => moveSelection(0, 1),
    },
  ],
  [
    "M  J  V  R",
    "Mark, Judge, Validate, Recall",
    { m: () => goTo("mark"), j: () => goTo("judge"), v: () => goTo("validate"), r: () => goTo("recall") },
  ],
  [
    "Page Up  Page Down",
    "Previous or next recording",
    { pageup: () => turnRecording(-1), pagedown: () => turnRecording(1) },
  ],
  ["1 to 9", "Give the selected call that label; with none selected, show it", Object.fromEntries(NUMBERS.map((key) => [key, pressNumber]))],
  ["L  Shift-L", "Next or previous label", { l: ({ shiftKey }) => turnLabel(shiftKey ? -1 : 1) }],
  ["G", "Go to a time", { g: () => $("#go-to").focus() }],
  ["B", "Go back to before the last jump", { b: goBack }],
  ["C", "Example or counter-example", { c: toggleCounter }],
  ["Enter", "Every call in this stretch is marked", { enter: finishStretch }],
  ["Esc", "Stop playing or searching", { escape }],
  ["Delete", "Delete the selected mark or verdict", { delete: deleteSelected, backspace: deleteSelected }],
];
const actions = Object.assign({ "?": showHelp }, ...KEYS.map(([, , bound]) => bound));

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const { target } = event;
  const typing = target.matches("select, input:not([type=range], [type=checkbox])");
  const controlsOwn =
    ([" ", "enter"].includes(key) && target.matches("button, input")) || (key.startsWith("arrow") && target.matches("input"));
  // AltGr, which types [ and ] on many keyboards, reports Control and Alt together.
  const shortcut = (event.metaKey || event.ctrlKey !== event.altKey) && key !== "z";
  if (
    !actions[key] ||
    !state.recording ||
    typing ||
    controlsOwn ||
    shortcut ||
    $("dialog[open], :popover-open")
  )
    return;
  event.preventDefault();
  // A key held down must not judge calls that nobody has looked at.
  if (!(event.repeat && ["y", "n", "u", "z", "enter", ...NUMBERS].includes(key))) actions[key](event);
});

// After a click the keys belong to the workbench again, not to the control that was clicked.
addEventListener("click", ({ detail, target }) => {
  if (detail && !target.closest("dialog, [popover]"))
    target.closest("button, [type=range], [type=checkbox]")?.blur();
});
addEventListener(
  "change",
  ({ target }) => target.matches(".toolbar select, aside select, #wanted") && target.blur(),
);

$("#help").onclick = showHelp;
$("#keys dl").append(
  ...KEYS.flatMap(([keys, meaning]) => [
    element("dt", {}, ...keys.split("  ").map((key) => element("kbd", {}, key))),
    element("dd", {}, meaning),
  ]),
);
