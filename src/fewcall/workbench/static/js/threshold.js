// The threshold slider, the scores behind it, and the tally of verdicts.

import { post, save } from "./api.js";
import { $, colour, element, painter, toast } from "./dom.js";
import { clamp, count, thresholdText, whole } from "./format.js";
import { keptAt, on, set, state } from "./state.js";
import { noteChange } from "./sync.js";

const slider = $("#threshold");
const BARS = 50;

const possible = (threshold) =>
  clamp(threshold, Math.ceil(state.status.detector.lowest * 1000 - 1e-6) / 1000, 1);

/** Keep the threshold with the run, for exports, reports and the saved detector. */
export async function chooseThreshold(threshold) {
  if (!state.status.detector) return toast("There is no threshold until Find has searched.");
  set({ threshold: (threshold = possible(threshold)) });
  try {
    await save(() => post("threshold", { threshold }));
  } catch (error) {
    set({ threshold: state.status.threshold }); // exports use the one that is stored
    throw error;
  }
  set({ status: { ...state.status, threshold } });
  noteChange();
  set({ thresholdChosen: true });
}

export const nudgeThreshold = (by) => chooseThreshold(Math.round((state.threshold + by) * 100) / 100);

const redraw = painter($("#histogram"), (context, width, height) => {
  const bars = new Array(BARS).fill(0);
  state.scores.forEach(
    (number, step) => (bars[Math.min(Math.floor((step * BARS) / 1000), BARS - 1)] += number),
  );
  const most = Math.max(1, ...bars);
  bars.forEach((number, index) => {
    const tall = number && Math.max(2, height * Math.sqrt(number / most));
    context.fillStyle = (index + 0.5) / BARS >= state.threshold ? colour("accent") : "#4a5568";
    context.fillRect((index * width) / BARS, height - tall, width / BARS - 1, tall);
  });
});

function show() {
  $("#results").hidden = !state.status?.detector;
  if (!state.status?.detector) return;
  const { total, waiting, failed } = state.status.files;
  const kept = keptAt(state.threshold);
  slider.value = state.threshold;
  $("#threshold-value").textContent = thresholdText(state.threshold);
  $("#kept").textContent = state.scores.length ? whole(kept) : "…";
  const where = waiting ? " so far" : total > 1 ? ` in ${count(total - failed, "recording")}` : "";
  $("#kept-of").textContent = `detection${kept === 1 ? "" : "s"}${where}`;
  redraw();
}

function showTally() {
  const verdicts = state.records.map(({ verdict }) => verdict);
  $("#tally").replaceChildren(
    ...["yes", "no", "unsure"].map((tone) => {
      return element(
        "span",
        { dataset: { tone } },
        `${whole(verdicts.filter((verdict) => verdict === tone).length)} ${tone}`,
      );
    }),
  );
}

slider.oninput = () => set({ threshold: possible(Math.round(slider.value * 100) / 100) });
slider.onchange = () => chooseThreshold(state.threshold);
slider.onkeydown = (event) => {
  const by = { ArrowLeft: -0.01, ArrowDown: -0.01, ArrowRight: 0.01, ArrowUp: 0.01 }[event.key];
  if (!by) return;
  event.preventDefault();
  nudgeThreshold(by);
};
on("status scores threshold", show);
on("records", showTally);
