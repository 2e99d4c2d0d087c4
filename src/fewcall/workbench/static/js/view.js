// Which recording is shown, and which part of it.

import { get, newestOnly } from "./api.js";
import { $, toast } from "./dom.js";
import { clamp, count, median } from "./format.js";
import { isRecord, set, state } from "./state.js";

const FIRST_VIEW_SAMPLES = 500_000;
const NARROWEST_VIEW_SAMPLES = 256;
const MOST_PLACES_LEFT = 50;
export const REST_MS = 40; // how long a view stands before what may come next is fetched
const getRecording = newestOnly();
const left = [];
export let jumps = 0; // how often the user has asked for another recording
let anticipating = null;
let revealing = null; // the item whose recording is on its way

export function setView(start, span = state.view.span) {
  const { duration, rate } = state.recording;
  span = Math.min(Math.max(span, NARROWEST_VIEW_SAMPLES / rate), duration);
  set({ view: { start: clamp(start, 0, duration - span), span } });
}

export const pan = (screens) => setView(state.view.start + screens * state.view.span);

export const inView = ({ file, start, end }) =>
  file === state.recording?.file && end > state.view.start && start < state.view.start + state.view.span;

/** The selection, for a key to act on. If there is none, or it is out of sight, the user is told instead. */
export function selectedInView(missing) {
  const { selected } = state;
  if (selected && (inView(selected) || selected.id === revealing?.id)) return selected;
  toast(selected ? "The selected call was out of view, so nothing was done. Here it is." : missing);
  if (selected) reveal(selected);
  return null;
}

function middleOfInterest() {
  const { selected, view } = state;
  return selected && inView(selected) ? (selected.start + selected.end) / 2 : view.start + view.span / 2;
}

/** Call before a jump, so that `goBack` can return. */
export function leavePlace() {
  if (!state.recording) return;
  left.push({ file: state.recording.file, view: state.view, band: state.band });
  if (left.length > MOST_PLACES_LEFT) left.shift();
  $("#back").disabled = false;
}

export async function goBack() {
  const place = left.pop();
  $("#back").disabled = !left.length;
  if (!place) return toast("There is no earlier place to go back to.");
  if (await openRecording(place.file, place.view)) setBand(place.band.low, place.band.high);
}

export function jumpTo(start, span) {
  leavePlace();
  setView(start, span);
}

/** Widen the view by `factor`, keeping the time `anchor` in its place. */
export function zoom(factor, anchor = middleOfInterest()) {
  const { start, span } = state.view;
  const next = Math.max(span * factor, NARROWEST_VIEW_SAMPLES / state.recording.rate);
  setView(anchor - ((anchor - start) * next) / span, next);
}

export function setBand(low, high) {
  const top = state.recording.rate / 2;
  const usable = low >= 0 && Math.min(high, top) - low >= top / 1000;
  set({ band: usable ? { low, high: Math.min(high, top) } : { low: 0, high: top } });
}

function show(recording, view) {
  const sameRate = recording.rate === state.recording?.rate;
  const span = view?.span ?? (sameRate ? state.view.span : Math.min(FIRST_VIEW_SAMPLES / recording.rate, 60));
  if (recording.file !== state.recording?.file) Object.assign(state, { detections: [], otherDetections: [] });
  state.recording = recording;
  if (!sameRate) setBand(0, Infinity);
  setView(view?.start ?? 0, span);
  set({ recording, cursor: null, selected: state.selected?.file === recording.file ? state.selected : null });
}

/** Resolves to false if another recording was asked for meanwhile. */
export async function openRecording(file, view = null) {
  const recording = await getRecording("recording", { file });
  if (recording) show(recording, view);
  return Boolean(recording);
}

/** Go to `file`, or with a `turn` of 1 or -1 to the readable recording after or before it. */
export async function jumpToRecording(file, turn = null) {
  jumps += 1;
  const recording = await getRecording("recording", { file, turn });
  if (!recording) return;
  leavePlace();
  show(recording, null);
  const { passed } = recording;
  if (passed.length) toast(`Passed over ${count(passed.length, "recording")} that cannot be read: ${passed[0]}.`);
}

/** A view in which a mark or detection can be seen: the present one, if that will do. */
function viewOf(item, recording) {
  const length = item.end - item.start;
  const { start, span } = state.view;
  const fitting = state.recording && span > 2 * length && span < 150 * length;
  if (fitting && recording === state.recording && item.start > start && item.end < start + span)
    return state.view;
  const next = Math.min(fitting ? span : 40 * length, recording.duration);
  return { start: clamp(item.start + length / 2 - next / 2, 0, recording.duration - next), span: next };
}

const loadedRecording = (file) =>
  [state.recording, state.upcoming?.recording].find((one) => one?.file === file);

export async function reveal(item) {
  revealing = item;
  let recording;
  try {
    recording = loadedRecording(item.file) ?? (await getRecording("recording", { file: item.file }));
  } catch (error) {
    // A record stays open to change while its recording is away. A detection that nobody saw does not.
    if (revealing === item && !isRecord(item)) revealing = null;
    throw error;
  }
  if (revealing === item) revealing = null;
  if (!recording) return;
  getRecording.forget();
  const view = viewOf(item, recording);
  if (view !== state.view) leavePlace();
  if (recording !== state.recording) show(recording, view);
  else if (view !== state.view) setView(view.start, view.span);
}

/** Say which call will probably be revealed next. Once this one is drawn, what that needs is fetched. */
export function anticipate(item) {
  clearTimeout(anticipating);
  anticipating = setTimeout(async () => {
    const recording =
      item && (loadedRecording(item.file) ?? (await get("recording", { file: item.file }).catch(() => null)));
    const alike = recording && recording.rate === state.recording?.rate;
    set({ upcoming: alike ? { item, recording, view: viewOf(item, recording) } : null });
  }, REST_MS);
}

/** The usual length and band of some calls, with room around the band. */
export function typical(calls) {
  const [low, high] = ["low", "high"].map((edge) =>
    median(calls.map((call) => call[edge]).filter((hz) => hz != null)),
  );
  const length = median(calls.map((call) => call.end - call.start));
  if (high === undefined) return { length, band: state.band };
  const room = Math.max(0.5 * (high - low), 0.28 * high);
  return { length, band: { low: Math.max(0, low - room), high: high + room } };
}
