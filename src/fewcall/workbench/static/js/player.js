// Playback, with a moving cursor.

import { fetchAhead, getBytes, newestOnly } from "./api.js";
import { $ } from "./dom.js";
import { median } from "./format.js";
import { on, set, state } from "./state.js";
import { inView, setView } from "./view.js";

const RATE = 44100;
const CURSOR_EVERY_MS = 33;
const getSound = newestOnly(getBytes);
let context = null;
let source = null;

const prepareSound = () => (context ??= new AudioContext());

/** The band that was learned, or else the usual one of the calls at hand. */
function callBand() {
  if (state.learned?.band) return state.learned.band;
  const calls = [state.marks.filter(({ verdict }) => verdict === "yes"), state.items, state.detections]
    .map((list) => list.filter(({ high }) => high != null))
    .find((list) => list.length);
  return calls && ["low", "high"].map((edge) => median(calls.map((call) => call[edge])));
}

/** Brings bats and whales into hearing. Until a call is known, goes by the band in view. */
function automaticSpeed() {
  const [low, high] = callBand() ?? [state.band.low, state.band.high];
  const middle = (low + high) / 2;
  if (middle > 14_000 && (callBand() || high > 25_000)) return middle > 110_000 ? 0.05 : 0.1;
  return middle < 120 ? 8 : middle < 300 ? 4 : 1;
}

const chosenSpeed = () => Number($("#speed").value) || automaticSpeed();
const soundOf = (file, start, end) => ({ file, start, end, ...state.band, speed: chosenSpeed() });

export function stop() {
  getSound.forget();
  source?.stop();
  source = null;
  if (state.playing) set({ playing: false });
}

/** With `follow`, the view keeps up with the cursor. Without, the cursor goes away afterwards. */
async function play(file, start, end, follow) {
  stop();
  set({ playing: true });
  const speed = chosenSpeed();
  const bytes = await getSound("sound", soundOf(file, start, end)).catch((error) => {
    stop();
    throw error;
  });
  if (!bytes) return;
  if (!bytes.byteLength) return stop();
  prepareSound().resume();
  const buffer = new AudioBuffer({ length: bytes.byteLength / 4, sampleRate: RATE });
  buffer.copyToChannel(new Float32Array(bytes), 0);
  const mine = (source = new AudioBufferSourceNode(context, { buffer }));
  const began = context.currentTime;
  const reaches = start + buffer.duration * speed;
  mine.connect(context.destination);
  mine.onended = () => {
    if (source !== mine) return;
    if (reaches < end - 0.01 * speed) return play(file, reaches, end, follow);
    stop();
    set({ cursor: null });
  };
  mine.start();
  (function moveCursor() {
    if (source !== mine) return;
    const cursor = Math.min(start + (context.currentTime - began) * speed, reaches);
    const edge = state.view.start + state.view.span;
    if (follow && cursor > edge && state.cursor <= edge) setView(edge);
    if (file === state.recording?.file) set({ cursor });
    setTimeout(moveCursor, CURSOR_EVERY_MS);
  })();
}

function withRoom({ file, start, end }) {
  const room = Math.min(Math.max(0.5 * (end - start), 0.25 * chosenSpeed()), 2);
  return [file, Math.max(0, start - room), end + room];
}

export const playCall = (call) => play(...withRoom(call), false);

/** Plays the selected call, or else on from the cursor. */
export function toggle() {
  if (state.playing) return stop();
  const { selected, cursor, view, recording } = state;
  const visible = (seconds) => seconds !== null && seconds >= view.start && seconds < view.start + view.span;
  if (selected && inView(selected)) return playCall(selected);
  if (recording) return play(recording.file, visible(cursor) ? cursor : view.start, recording.duration, true);
}

// Opening the sound device stalls the page, so it is done in the lull after the first view.
on("recording", () => context ?? setTimeout(prepareSound, 700));
on("upcoming", () => {
  if (state.upcoming && $("#autoplay").checked) fetchAhead("sound", soundOf(...withRoom(state.upcoming.item)));
});
$("#play").onclick = toggle;
$("#speed").onchange = stop;
on("playing", () => $("#play").classList.toggle("active", state.playing));
on("band marks items learned", () => {
  const speed = automaticSpeed();
  $("#speed").options[0].textContent = `Auto ${speed < 1 ? `1/${1 / speed}` : speed}×`;
});
