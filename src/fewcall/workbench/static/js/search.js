// Find and Improve: their progress, what was learned, and whose detections are on show.

import { get, inTurn, post, save } from "./api.js";
import { $, ask, element, showOptions, toast } from "./dom.js";
import { count, duration, hertz, whole } from "./format.js";
import { stop } from "./player.js";
import { on, set, state } from "./state.js";
import { refresh } from "./sync.js";

const ORIGINS = { scan: "The scan's detector", workbench: "Learned here" };

/** Whether Find would go on with the search on show. A scan's is for `fewcall scan` to finish. */
const canGoOn = ({ detector, improvable }) => detector?.origin === "workbench" && !improvable;

async function agreed() {
  const { status } = state;
  const paragraph = (text) => element("p", {}, text);
  if (!status.improvable) return true;
  if (status.detector?.origin === "scan") {
    const text = `The improved detector searches all ${count(status.files.total, "recording")} again. The scan's results are kept, and you can go back to them. You can cancel at any time and still save the detector.`;
    return ask("Improve and search again?", "Improve", paragraph(text));
  }
  const measured = await get("measured");
  if (!measured.length) return true;
  const text = status.rivals.length
    ? `The labels are learned and searched together, so these will need a new sample: ${measured.join(", ")}.`
    : "The sample's verdicts become examples, so the improved detector needs a new sample.";
  return ask("Improving voids the precision estimate", "Improve", paragraph(text));
}

export async function find() {
  await inTurn(refresh);
  const { status } = state;
  if (status.search.running) return toast("The search is still running.");
  if (!status.examples) return toast("Mark a call first: drag a box around it on the spectrogram.");
  if (!status.improvable && !(canGoOn(status) && status.files.waiting + status.files.failed)) {
    return toast(
      "Nothing has changed since the last search. Judge some detections or mark a missed call first.",
    );
  }
  if (!(await agreed())) return;
  stop();
  await inTurn(() => post("search", { first: state.recording?.file }));
  await refresh();
  set({ searchBegun: true });
}

export async function cancel() {
  await post("search/cancel");
  await refresh();
}

function notesOf(status) {
  const { search, detector, files, remarks } = status;
  const idle = detector && !search.running;
  return [
    search.problem,
    search.busy_with && `A search for "${search.busy_with}" is running.`,
    idle && files.waiting && `Not searched in full yet: ${count(files.waiting, "recording")}.`,
    idle &&
      files.failed &&
      files.total > 1 &&
      `Could not be searched: ${count(files.failed, "recording")}. The list of recordings gives the causes.` +
        (canGoOn(status) ? " F tries again." : ""),
    ...status.notes,
    ...(remarks.some(Boolean) ? remarks : (state.recording?.notes ?? [])),
    ...(state.learned?.notes ?? []),
  ].filter(Boolean);
}

function showSetAside({ set_aside: files }) {
  $("#set-aside").hidden = !files.length;
  if (!files.length) return;
  const number = files.reduce((sum, [, own]) => sum + own, 0);
  const [which, it] =
    files.length > 1 ? [`${files[0][0]} and ${whole(files.length - 1)} more have`, "them"] : [`${files[0][0]} has`, "it"];
  $("#set-aside p").textContent =
    `${which} changed since you worked on ${it}, and may hold other sound. Marks and verdicts set aside: ${whole(number)}.`;
}

function showProgress({ search, files }) {
  $("#progress").hidden = !search.running;
  if (search.done === null) $("#progress progress").removeAttribute("value");
  else $("#progress progress").value = search.done;
  const where = files.total > 1 ? `, ${whole(files.total - files.pending)} of ${whole(files.total)} done` : "";
  $("#progress span").textContent =
    search.done === null ? "Learning the call…" : `${Math.floor(100 * search.done)}%${where}`;
}

function showDetector({ detector, searches, search }) {
  if (!detector) return;
  const name = ({ origin, waiting }) => ORIGINS[origin] + (waiting && !search.running ? ", unfinished" : "");
  showOptions($("#searches"), searches.map((one) => [one.origin, name(one)]), detector.origin);
  $("#searches").disabled = searches.length < 2 || search.running;
  $("#taught").textContent = [detector.taught, detector.fingerprint.slice(0, 8)].filter(Boolean).join(" · ");
  const { band, length, self_test: selfTest } = state.learned ?? {};
  $("#self-test").textContent = selfTest ?? "";
  $("#learned").textContent = band ? `Looks for ${duration(length)} at ${hertz(band[0])} – ${hertz(band[1])}` : "…";
}

let shownProblem;

function show() {
  const { status } = state;
  if (!status) return;
  const { search, detector } = status;
  const counters = status.counter_examples ? `, ${count(status.counter_examples, "counter-example")}` : "";
  const rivals = status.rivals.length ? `, against ${count(status.rivals.length, "other label")}` : "";
  const lead = detector && status.improvable && !search.running ? "To learn from: " : "";
  $("#example-count").textContent = status.examples
    ? lead + count(status.examples, "example") + counters + rivals
    : "No examples yet";
  const resumable = canGoOn(status) && status.files.waiting > 0;
  $("#find span").textContent = !detector ? "Find calls" : resumable ? "Search the rest" : "Improve";
  $("#find kbd").textContent = detector && !resumable ? "I" : "F";
  // With an estimate in hand, improving is no longer the obvious next step.
  $("#find").classList.toggle("primary", !state.validation);
  $("#guide").hidden = Boolean(detector);
  $("#first-verdict").hidden = !detector || search.running || state.records.length > state.marks.length;
  $("#find").disabled = !(status.improvable || resumable);
  $("#find").hidden = search.running;
  showProgress(status);
  showDetector(status);
  showSetAside(status);
  const notes = notesOf(status);
  if ($("#notes").textContent !== notes.join(""))
    $("#notes").replaceChildren(...notes.map((note) => element("li", {}, note)));
  if (search.problem && shownProblem !== search.number) toast(search.problem, "no");
  if (search.problem) shownProblem = search.number;
}

const change = (path, body) => save(() => post(path, body).finally(refresh));

$("#find").onclick = find;
$("#cancel").onclick = cancel;
$("#set-aside button").onclick = () => change("records/take-back");
$("#searches").onchange = ({ target }) => change("search/current", { origin: target.value });
$("#channel").onchange = ({ target }) => change("channel", { channel: Number(target.value) });
on("status recording validation records learned", show);
