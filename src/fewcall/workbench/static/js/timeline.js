// Draws the spectrogram, and on layers above it the marks, detections and cursor.

import { boxOf, drawAxes, plotOf } from "./axes.js";
import { detectionsInView } from "./detections.js";
import { $, colour, labelColour, painter } from "./dom.js";
import { clamp } from "./format.js";
import { givenLabel, hasSeveralLabels, isMark, isSelected, labelOf, on, state, toneOf } from "./state.js";
import { drawTiles } from "./tiles.js";

const canvas = $("#timeline");
const MOST_BOXES = 600;
const HALO = "#04050e99"; // keeps lines visible on loud sounds
const TONES = { "": "text", example: "mark", counter: "no", yes: "yes", no: "no", unsure: "unsure" };

const LETTER_PX = 7;

/** Of other labels only the yeses, which stand in for the no of a call that was given their label. */
export function recordsHere() {
  const here = ({ file }) => file === state.recording.file;
  const others = state.otherRecords.filter((one) => here(one) && (one.verdict === "yes" || isSelected(one)));
  return [...state.records.filter((one) => here(one) && (!givenLabel(one) || isSelected(one))), ...others];
}

export function inkOf(item) {
  const tone = toneOf(item);
  const labelled = hasSeveralLabels() && ["", "example", "yes"].includes(tone);
  return labelled ? labelColour(state.status.labels.indexOf(labelOf(item))) : colour(TONES[tone]);
}

/** The score; or among several labels as much of the label as fits, as colour alone does not do for all. */
function captionOf(item, width, selected) {
  const score = item.score != null && state.step !== "validate" ? item.score.toFixed(2) : "";
  if (!hasSeveralLabels()) return selected || width > 14 ? score : "";
  if (["no", "counter"].includes(toneOf(item))) return "";
  const name = labelOf(item) + (["yes", "example"].includes(toneOf(item)) ? "✓" : "");
  if (selected) return `${name.slice(0, 40)} ${score}`;
  return width < LETTER_PX ? "" : name.slice(0, width / LETTER_PX + 1);
}

function drawBox(context, plot, item) {
  const { left, right, top, bottom } = boxOf(item, plot);
  if (right < plot.left || left > plot.right) return;
  const selected = isSelected(item);
  const tone = toneOf(item);
  const shape = [
    Math.round(left) + 0.5,
    Math.round(top) + 0.5,
    Math.round(right - left),
    Math.round(bottom - top),
  ];
  const lineWidth = selected ? 3 : isMark(item) ? 1.5 : 1;
  const ink = inkOf(item);
  context.setLineDash(tone === "counter" || tone === "no" || item === state.draft ? [4, 3] : []);
  Object.assign(context, { strokeStyle: HALO, lineWidth: lineWidth + 2 }).strokeRect(...shape);
  Object.assign(context, { strokeStyle: ink, fillStyle: ink, lineWidth }).strokeRect(...shape);
  if (selected && isMark(item)) {
    for (const x of [left, right]) for (const y of [top, bottom]) context.fillRect(x - 3, y - 3, 7, 7);
  }
  const text = captionOf(item, right - left, selected);
  if (text) {
    const caption = [text, (left + right) / 2, Math.max(top - 6, plot.top + 12)];
    context.setLineDash([]);
    Object.assign(context, {
      textAlign: "center",
      strokeStyle: HALO,
      lineWidth: 4,
      lineJoin: "round",
    }).strokeText(...caption);
    context.fillText(...caption);
  }
}

/** Boxes too many to tell apart become ticks along the top. */
function drawTicks(context, plot, detections) {
  for (const [x, one] of new Map(detections.map((one) => [Math.round(plot.x(one.start)), one])))
    Object.assign(context, { fillStyle: inkOf(one) }).fillRect(x, plot.top, 1, 7);
}

/** A bar beside the frequency axis. */
function drawLearnedBand(context, plot) {
  if (!state.learned?.band) return;
  const [bottom, top] = state.learned.band.map((hz) => clamp(plot.y(hz), plot.top, plot.bottom));
  context.fillStyle = colour("accent");
  context.fillRect(plot.left - 3, top, 3, bottom - top);
}

/** Dims what lies outside the stretch that is to be marked. */
function drawStretch(context, plot) {
  const stretch = state.step === "recall" && state.recall?.stretch;
  if (!stretch) return;
  const edges = stretch.file === state.recording.file ? [stretch.start, stretch.end].map(plot.x) : [-1, -1];
  const [left, right] = edges.map((x) => clamp(x, plot.left - 2, plot.right));
  context.fillStyle = HALO;
  context.fillRect(0, plot.top, left, plot.height);
  context.fillRect(right, plot.top, plot.right, plot.height);
  context.fillStyle = colour("accent");
  for (const x of [left, right]) context.fillRect(x, plot.top, 1, plot.height);
}

let drawn = {};

function showNote() {
  const first = state.step === "mark" && !state.marks.length && !state.otherRecords.length && !state.draft && !state.status?.detector;
  const note =
    drawn.problem ??
    (drawn.excerpts ? "This far out, each column shows an excerpt. Zoom in to see every sound." : null) ??
    (first ? "Drag a box around a call" : "");
  if (note !== $("#stage-note").textContent)
    Object.assign($("#stage-note"), { textContent: note, hidden: !note });
}

function clipTo(context, plot) {
  context.beginPath();
  context.rect(plot.left, plot.top, plot.width, plot.height);
  context.clip();
}

const redrawPicture = painter($("#picture"), (context) => {
  if (!state.recording) return;
  const plot = plotOf(canvas);
  drawAxes(context, plot);
  clipTo(context, plot);
  drawn = drawTiles(context, plot);
  canvas.ariaBusy = !drawn.complete;
  showNote();
});

const redrawBoxes = painter(canvas, (context) => {
  if (!state.recording) return;
  const plot = plotOf(canvas);
  drawLearnedBand(context, plot);
  clipTo(context, plot);
  drawStretch(context, plot);
  const detections = detectionsInView();
  if (detections.length > MOST_BOXES) drawTicks(context, plot, detections);
  else for (const detection of detections) drawBox(context, plot, detection);
  for (const record of recordsHere()) if (record.id !== state.draft?.id) drawBox(context, plot, record);
  if (state.draft) drawBox(context, plot, state.draft);
  showNote();
  placeCursor();
});

function placeCursor() {
  const plot = plotOf(canvas);
  const x = plot.x(state.cursor);
  $("#cursor").toggleAttribute("hidden", state.cursor === null || x < plot.left || x > plot.right);
  $("#cursor").style.translate = `${x}px`;
}

on("view band", () => (canvas.ariaBusy = true));
on("recording view band display tiles", redrawPicture);
on("recording view band records draft detections otherDetections threshold selected step learned recall", redrawBoxes);
on("cursor", placeCursor);
