// The detections of the recording on show. All scores are here, so the threshold acts without the server.

import { fetchAhead, getBytes, newestOnly } from "./api.js";
import { hasSeveralLabels, on, recordOf, set, state } from "./state.js";

const FIELDS = 7;
const [getRows, getOthersRows] = [newestOnly(getBytes), newestOnly(getBytes)];
const byStart = (a, b) => a.start - b.start;
let longest = 0; // of all that were ever shown
let arriving = null;

function parse(bytes, file) {
  const values = new Float64Array(bytes);
  return Array.from({ length: values.length / FIELDS }, (_, at) => {
    const [id, start, end, score, low, high, number] = values.subarray(FIELDS * at, FIELDS * (at + 1));
    longest = Math.max(longest, end - start);
    return { id, file, start, end, score, low, high, label: state.status.labels[number] };
  });
}

/**
 * While this recording is being searched, its detections have no id. Only the new ones are fetched,
 * unless labels compete, which may take a sound from the one that found it first.
 */
export async function loadDetections() {
  const file = state.recording?.file;
  if (!file) return;
  const { search } = state.status;
  const source = search.file === file ? `${search.number} ${file}` : null;
  const known = source !== null && source === arriving && !state.status.rivals.length ? state.detections : [];
  const bytes = await getRows("detections", { file, search: source && search.number, skip: known.length });
  if (!bytes || file !== state.recording.file) return;
  arriving = source;
  const detections = known.concat(parse(bytes, file));
  if (source) detections.sort(byStart); // several cores find them
  set({ detections });
}

export async function loadOtherDetections() {
  const file = state.recording?.file;
  if (!file || !hasSeveralLabels()) return state.otherDetections.length && set({ otherDetections: [] });
  const bytes = await getOthersRows("detections/others", { file });
  if (bytes && file === state.recording.file) set({ otherDetections: parse(bytes, file).sort(byStart) });
}

function firstFrom(detections, seconds) {
  let [low, high] = [0, detections.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (detections[middle].start < seconds) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Someone who sees the detections marks those, and overlooks the same calls.
export const reaches = (detection) => detection.score >= state.threshold && state.step !== "recall";

/** Those in view that reach the threshold or are selected. One with a record is drawn as that record. */
export function detectionsInView() {
  const { start, span } = state.view;
  const open = (all) => all.slice(firstFrom(all, start - longest), firstFrom(all, start + span)).filter((one) => !recordOf(one));
  const own = open(state.detections).filter((one) => reaches(one) || one.id === state.selected?.id);
  return state.step === "recall" ? own : open(state.otherDetections).concat(own);
}

export function neighbour(direction) {
  const { selected, view, detections, recording } = state;
  const inView =
    selected?.file === recording.file && selected.end > view.start && selected.start < view.start + view.span;
  const from = inView ? selected.start : view.start + (direction < 0 ? view.span : -1e-9);
  if (direction > 0) return detections.find((one) => one.start > from && reaches(one));
  return detections.findLast((one) => one.start < from && reaches(one));
}

on("upcoming", () => {
  const file = state.upcoming?.recording.file;
  if (!file || file === state.recording.file) return;
  fetchAhead("detections", { file, search: null, skip: 0 });
  if (hasSeveralLabels()) fetchAhead("detections/others", { file });
});
