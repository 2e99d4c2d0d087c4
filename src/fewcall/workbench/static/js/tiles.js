// The spectrogram as tiles on a fixed grid. Tiles of other zooms stand in until the right ones arrive.

import { clamp } from "./format.js";
import { exposure, fetchPictures, paintPicture, palette } from "./picture.js";
import { on, set, state } from "./state.js";
import { REST_MS } from "./view.js";

const [COLUMNS, ROWS] = [192, 400];
const MOST_KEPT = 240;
const MOST_IN_FLIGHT = 2;
const MOST_AT_ONCE = 20; // neighbours share a request, which costs more than a tile
const EXPOSURE_SLACK = 14;

const tiles = new Map();
let [needed, likely] = [[], []];
let inFlight = 0;
let last = {}; // the view that stood before
let [rest, shownWidth] = [null, 0];
let exposed = null; // the levels shown as black and white, and the view that last used them

const settings = () => ({ ...state.band, sharpness: state.display.sharpness });
const sheetOf = ({ file, signature, channel }) => JSON.stringify([file, signature, channel, settings()]);

function tilesFor(recording, { start, span }, width) {
  const zoom = Math.round(Math.log2((span * recording.rate) / width / Math.min(devicePixelRatio, 1.5)));
  const length = (COLUMNS * 2 ** zoom) / recording.rate;
  const sheet = sheetOf(recording);
  const stop = Math.min(start + span, recording.duration);
  const places = [];
  for (let index = Math.max(0, Math.floor(start / length)); index * length < stop; index++) {
    const [start, end] = [index * length, (index + 1) * length];
    places.push({ key: `${sheet} ${zoom} ${index}`, sheet, zoom, file: recording.file, start, end, ...settings() });
  }
  return places;
}

/** The first stretch of adjoining tiles that nobody has asked for yet. */
function firstMissing(places) {
  const stretch = [];
  for (const place of places.filter(({ key }) => !tiles.has(key))) {
    const { sheet, zoom, end } = stretch.at(-1) ?? { ...place, end: place.start };
    const adjoins = sheet === place.sheet && zoom === place.zoom && end === place.start;
    if (!adjoins || stretch.length === MOST_AT_ONCE) break;
    stretch.push({ ...place });
  }
  return stretch;
}

async function fetchStretch(stretch) {
  for (const tile of stretch) tiles.set(tile.key, tile);
  const [{ file, start, low, high, sharpness }, { end }] = [stretch[0], stretch.at(-1)];
  inFlight += 1;
  try {
    const request = { file, start, end, low, high, sharpness, columns: COLUMNS, rows: ROWS };
    (await fetchPictures(request, stretch.length)).forEach((picture, at) => (stretch[at].picture = picture));
  } catch (error) {
    for (const tile of stretch) tile.problem = error.message;
    setTimeout(() => stretch.forEach(({ key }) => tiles.delete(key)), 3000);
  }
  inFlight -= 1;
  while (tiles.size > MOST_KEPT) tiles.delete(tiles.keys().next().value);
  fetchMissing();
  if (needed.some(({ key }) => stretch.some((tile) => tile.key === key))) set({ tiles });
  else paintUpcoming();
}

/** Guesses go one at a time, which leaves a request free for what is needed. */
function fetchMissing() {
  while (inFlight < MOST_IN_FLIGHT) {
    const stretch = firstMissing(inFlight ? needed : [...needed, ...likely]);
    if (!stretch.length) return;
    fetchStretch(stretch);
  }
}

/** The next card's surroundings if there is one; else the last zoom or pan once more. */
function fetchLikely() {
  const [{ recording, view, upcoming }, width] = [state, shownWidth];
  const zoomed = (factor) => {
    const span = Math.min(view.span * factor, recording.duration);
    return { start: clamp(view.start + (view.span - span) / 2, 0, recording.duration - span), span };
  };
  const [wider, closer] = [2, 0.5].map((factor) => tilesFor(recording, zoomed(factor), width));
  const [right, left] = [1, -1].map((side) =>
    tilesFor(recording, { start: view.start + side * view.span, span: view.span }, width),
  );
  if (upcoming) likely = tilesFor(upcoming.recording, upcoming.view, width);
  else if (view.span > last.span) likely = wider;
  else if (view.span < last.span) likely = closer;
  else likely = view.start < last.start ? left : right;
  last = view;
  fetchMissing();
}

/** Follow large changes of level only, and brighten only after a jump, so that panning does not flicker. */
function exposureFor(shown, { start, span }) {
  const [{ sheet }] = shown;
  const fitted = exposure(shown.map((tile) => tile.picture));
  const kept = exposed?.sheet === sheet && Math.abs(fitted.black - exposed.black) < EXPOSURE_SLACK;
  const jumped = Math.abs(start - exposed?.start) > 2 * span;
  const dim = jumped && fitted.white < exposed.white - EXPOSURE_SLACK;
  return { ...(!kept || dim || fitted.white > exposed.white + EXPOSURE_SLACK ? fitted : exposed), sheet, start };
}

function paint(tile, { black, white }) {
  const look = String([black, white, state.display.brightness, state.display.contrast]);
  if (tile.look === look) return;
  tile.look = look;
  paintPicture((tile.canvas ??= new OffscreenCanvas(1, 1)), tile.picture, palette({ black, white }));
}

/** Colouring a view's tiles takes most of a frame, so the next card's are done while the user listens. */
function paintUpcoming() {
  if (!state.upcoming) return;
  const { recording, view } = state.upcoming;
  const coming = tilesFor(recording, view, shownWidth).map(({ key }) => tiles.get(key));
  if (!coming.length || !coming.every((tile) => tile?.picture)) return;
  const levels = exposureFor(coming, view);
  for (const tile of coming) paint(tile, levels);
}

/** Draw the view into `plot`. Says whether it is complete, how coarse it is, and what went wrong. */
export function drawTiles(context, plot) {
  const { start, span } = state.view;
  [needed, likely] = [tilesFor(state.recording, state.view, plot.width), []];
  fetchMissing();
  const [{ sheet, zoom }] = needed;
  const arrived = needed.map(({ key }) => tiles.get(key)).filter((tile) => tile?.picture);
  const complete = arrived.length === needed.length;
  clearTimeout(rest);
  shownWidth = plot.width;
  if (complete) rest = setTimeout(fetchLikely, REST_MS);

  if (complete || (arrived.length && exposed?.sheet !== sheet)) exposed = exposureFor(arrived, state.view);
  const standIns = complete
    ? []
    : [...tiles.values()].filter(
        (tile) =>
          tile.canvas &&
          tile.sheet === sheet &&
          tile.zoom !== zoom &&
          tile.end > start &&
          tile.start < start + span,
      );
  const nearest = Math.min(...standIns.map((tile) => Math.abs(tile.zoom - zoom)), 4);
  for (const tile of [...standIns.filter((tile) => Math.abs(tile.zoom - zoom) === nearest), ...arrived]) {
    paint(tile, exposed);
    const [left, right] = [tile.start, tile.end].map((seconds) => Math.round(plot.x(seconds)));
    context.drawImage(tile.canvas, left, plot.top, right - left, plot.height);
    // A Map keeps its order of insertion, so the tile unused for longest goes first.
    tiles.delete(tile.key);
    tiles.set(tile.key, tile);
  }
  const problem = needed.map(({ key }) => tiles.get(key)?.problem).find(Boolean);
  return { complete, problem, excerpts: 2 ** zoom > state.recording.most_samples_per_column };
}

on("upcoming", () => {
  clearTimeout(rest);
  if (state.upcoming && shownWidth) fetchLikely();
});
