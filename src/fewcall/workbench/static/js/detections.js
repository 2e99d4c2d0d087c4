// The detections of the recording on show. All scores are here, so the threshold acts without the server.

import { fetchAhead, getBytes, newestOnly } from "./api.js";
import { on, recordOf, set, state } from "./state.js";

const FIELDS = 6;
const getRows = newestOnly(getBytes);
let longest = 0;
let arriving = null;

/** While this recording is being searched, only the new ones are fetched. They have no id until it ends. */
export async function loadDetections() {
  const file = state.recording?.file;
  if (!file) return;
  const { search } = state.status;
  const source = search.file === file ? `${search.number} ${file}` : null;
  const known = source !== null && source === arriving ? state.detections : [];
  const bytes = await getRows("detections", { file, search: source && search.number, skip: known.length });
  if (!bytes || file !== state.recording.file) return;
  arriving = source;
  const values = new Float64Array(bytes);
  const detections = known.slice();
  if (!known.length) longest = 0;
  for (let at = 0; at < values.length; at += FIELDS) {
    const [id, start, end, score, low, high] = values.subarray(at, at + FIELDS);
    detections.push({ id, file, start, end, score, low, high });
    longest = Math.max(longest, end - start);
  }
  if (source) detections.sort((a, b) => a.start - b.start); // several cores find them
  set({ detections });
}

function firstFrom(seconds) {
  let [low, high] = [0, state.detections.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (state.detections[middle].start < seconds) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Someone who sees the detections marks those, and overlooks the same calls.
export const reaches = (detection) => detection.score >= state.threshold && state.step !== "recall";

/** Those in view that reach the threshold or are selected. One with a record is drawn as that record. */
export function detectionsInView() {
  const { start, span } = state.view;
  return state.detections
    .slice(firstFrom(start - longest), firstFrom(start + span))
    .filter((one) => !recordOf(one) && (reaches(one) || one.id === state.selected?.id));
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
  if (file && file !== state.recording.file) fetchAhead("detections", { file, search: null, skip: 0 });
});
