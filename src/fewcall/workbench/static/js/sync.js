// Keeps the page in step with the server, which a search, a scan or another tab may change.

import { chooseLabel, coalesced, get, newestOnly } from "./api.js";
import { loadDetections, loadOtherDetections } from "./detections.js";
import { $, toast } from "./dom.js";
import { clamp, thresholdText } from "./format.js";
import { on, set, state, withRecords } from "./state.js";
import { openRecording } from "./view.js";

const [AFTER_CHANGE_MS, IDLE_POLL_MS, LEARNED_AFTER_MS] = [400, 1000, 700];
const getStatus = newestOnly();
let timer;

export const loadScores = coalesced(async () => set({ scores: await get("scores") }));

export const loadValidation = coalesced(async () => {
  set({ validation: (await get("validation", { wanted: clamp($("#wanted").value / 100, 0, 1) })).sample });
});

const searchedHere = (status) => Boolean(state.recording) && status?.search.file === state.recording.file;

// A scan's detector takes a moment to load, so the first cards go ahead.
async function loadLearned() {
  const { fingerprint, origin } = state.status.detector;
  if (origin === "scan") await new Promise((wake) => setTimeout(wake, LEARNED_AFTER_MS));
  const learned = await get("learned").catch((error) => ({ notes: [error.message] }));
  if (fingerprint === state.status.detector?.fingerprint) set({ learned });
}

function tellOfNewThreshold(before, { label, detector, threshold, search }) {
  const improved = before?.label === label && before.detector && before.detector.id !== detector?.id;
  if (improved && before.threshold !== threshold && !search.problem) {
    const [now, then] = [threshold, before.threshold].map(thresholdText);
    toast(`This detector has its own scores, so the threshold is now ${now}, not ${then}.`);
  }
}

function adopt({ records, other_records: others, ...status }) {
  const before = state.status;
  const changes = { status, ...(records && withRecords([...records, ...others], status.label)) };
  const results = before?.results !== status.results;
  const otherDetector = before?.detector?.fingerprint !== status.detector?.fingerprint;
  if (before?.threshold !== status.threshold || results) changes.threshold = status.threshold;
  if (otherDetector) changes.learned = null;
  chooseLabel(status.label);
  set(changes);
  tellOfNewThreshold(before, status);
  if (otherDetector && status.detector) loadLearned();
  if (before && (results || status.search.running)) loadScores();
  if ((results && before?.here !== status.here) || searchedHere(before) || searchedHere(status))
    loadDetections();
  if (results) loadOtherDetections();
  if (results || records) loadValidation();
  const { file, signature, channel } = status.shown;
  const shown = state.recording;
  if (signature && file === shown?.file) {
    if (signature !== shown.signature || (channel <= shown.channels ? channel : 1) !== shown.channel)
      openRecording(file, state.view);
  }
  if (results || before.search.running !== status.search.running) set({ results: status.results });
}

function refreshSoon(delay) {
  clearTimeout(timer);
  // The header says when the server is gone, so a failed poll needs no message.
  timer = setTimeout(() => poll(true).catch(() => {}), delay);
}

/** After a change: a reply that was asked for before it would show it as undone. */
export function noteChange() {
  getStatus.forget();
  refreshSoon(AFTER_CHANGE_MS);
}

/** During a search the server takes its time over a `patient` poll, so the next can follow at once. */
async function poll(patient) {
  clearTimeout(timer);
  const known = { revision: state.status?.revision, file: state.recording?.file };
  const status = await getStatus("status", { ...known, patient: patient || null }).catch((error) => {
    refreshSoon(IDLE_POLL_MS);
    throw error;
  });
  if (!status) return;
  refreshSoon(status.search.running ? 0 : IDLE_POLL_MS);
  adopt(status);
}

export const refresh = () => poll(false);

export function showLabel(label) {
  chooseLabel(label);
  return refresh();
}

// What the status says of the recording can wait until it is drawn.
on("recording", () => {
  loadDetections();
  loadOtherDetections();
  noteChange();
});
