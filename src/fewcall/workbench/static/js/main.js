// Starts the page where it was left: the address keeps a tab's place, and the run keeps the last one.

import { chooseLabel, get, post } from "./api.js";
import { $, toast } from "./dom.js";
import { filterFields, restoreFilters } from "./filters.js";
import "./gestures.js";
import "./keys.js";
import "./overview.js";
import { on, state } from "./state.js";
import { goTo, loadItems } from "./steps.js";
import { loadScores, refresh } from "./sync.js";
import "./tables.js";
import { openRecording, setBand } from "./view.js";

const [SCORES_AFTER_MS, ADDRESS_AFTER_MS, RUN_AFTER_MS] = [150, 200, 1000];

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  toast(event.reason.message, "no");
});

let timers = [];

function placeNow() {
  const { step, status, recording, view, band, selected } = state;
  const place = { step, label: status.label, file: recording?.file, ...view, ...band, ...filterFields() };
  const known = Object.entries({ ...place, selected: selected?.id }).filter(([, value]) => value || value === 0);
  return String(new URLSearchParams(known));
}

// The place is no one's work, so failing to keep it needs no message.
const tellRun = () => post("place", { place: placeNow() }).catch(() => {});

function keepPlace() {
  timers.forEach(clearTimeout);
  timers = [
    setTimeout(() => history.replaceState(null, "", `#${placeNow()}`), ADDRESS_AFTER_MS),
    setTimeout(tellRun, RUN_AFTER_MS),
  ];
}

async function openFirstRecording(place) {
  const returning = Boolean(place.file) && Number(place.span) > 0;
  try {
    await openRecording(
      place.file,
      returning ? { start: Number(place.start) || 0, span: Number(place.span) } : null,
    );
    if (returning) setBand(Number(place.low), Number(place.high));
  } catch (error) {
    if (returning) return openFirstRecording({});
    Object.assign($("#stage-note"), { textContent: error.message, hidden: false });
  }
}

async function start() {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1) || ((await get("place")) ?? "")));
  chooseLabel(place.label);
  restoreFilters(place);
  await refresh();
  if (["mark", "judge", "validate", "recall"].includes(place.step)) {
    await openFirstRecording(place);
    await goTo(place.step, { keep: place.selected, stay: true });
    // Someone who was following the cards goes on with the next, if theirs has been judged meanwhile.
    const gone = place.selected && !state.items.some(({ id }) => String(id) === place.selected);
    if (gone && !state.selected && place.step !== "mark") await loadItems();
  } else {
    await goTo(state.status.detector ? "judge" : "mark").catch((error) => toast(error.message, "no"));
    if (!state.recording) await openFirstRecording({});
  }
  setTimeout(loadScores, SCORES_AFTER_MS); // counting a large run's would hold up the first cards
  on("view band step selected results filtersChosen", keepPlace);
  addEventListener("pagehide", () => navigator.sendBeacon("api/place", JSON.stringify({ place: placeNow() })));
  keepPlace();
}

start();
