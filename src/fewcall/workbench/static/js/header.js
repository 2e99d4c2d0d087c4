// The top of the page: choosing a recording, exporting tables and saving the detector.

import { download, get, inTurn, newestOnly } from "./api.js";
import { $, $$, element, toast } from "./dom.js";
import { count, duration, hertz, nightName, thresholdText, whole } from "./format.js";
import { hasSeveralLabels, on, state } from "./state.js";
import { jumpToRecording } from "./view.js";

const getRecordings = newestOnly();
const STATUSES = {
  ok: "",
  pending: "waiting",
  partial: "searched in part",
  truncated: "cut short",
  dropouts: "dead in part",
  dead: "dead",
  short: "too short",
  failed: "not searched",
};

function row({ file, status, cause, marks, verdicts, detections }) {
  const { detector } = state.status;
  const searched = detector && status !== "pending" && status !== "failed";
  const facts = [
    marks && count(marks, "mark"),
    verdicts && count(verdicts, "verdict"),
    searched && count(detections, "detection"),
    detector && STATUSES[status],
  ];
  const button = element(
    "button",
    { title: file },
    element("span", {}, file),
    element("small", {}, facts.filter(Boolean).join(" · ")),
    cause && element("small", { className: "cause", dataset: { tone: "no" } }, cause),
  );
  button.classList.toggle("active", file === state.recording?.file);
  button.onclick = () => {
    $("#recordings").hidePopover();
    jumpToRecording(file);
  };
  return button;
}

async function listRecordings() {
  const listed = await getRecordings("recordings", { containing: $("#recording-search").value });
  if (!listed) return;
  const hidden = listed.total - listed.recordings.length;
  const rest = hidden
    ? `${whole(hidden)} more. Type part of a name or folder.`
    : listed.total
      ? ""
      : "No recording has that name.";
  $("#recording-list").replaceChildren(
    ...listed.recordings.map(row),
    rest && element("p", { className: "muted" }, rest),
  );
}

export const turnRecording = (turn) => jumpToRecording(state.recording.file, turn);

const exported = () => ({ all: (hasSeveralLabels() && $("#all-labels").checked) || null });

async function countRows() {
  for (const span of $$("#exports [data-rows]")) span.textContent = "…";
  const rows = await inTurn(() => get("export/rows", exported()));
  for (const span of $$("#exports [data-rows]")) span.textContent = count(rows[span.dataset.rows], "row");
  for (const button of $$("[data-table]"))
    button.disabled = button.dataset.table === "marks" ? !rows.records : !rows.records && !rows.calls && !state.status.detector;
}

async function exportTable(table) {
  $("#exports").hidePopover();
  const name = await inTurn(() => download("export", { table, ...exported() }));
  const unsearched = state.status.files.waiting + state.status.files.failed;
  const gap =
    unsearched && table !== "marks"
      ? ` Not searched in full, so calls are missing: ${count(unsearched, "recording")}.`
      : "";
  toast(`Downloaded ${name}.${gap}`, gap && "no");
}

export async function saveDetector() {
  const name = await inTurn(() => download("detector"));
  const unused = state.status.improvable
    ? " Marks and verdicts since the last search are not in it until you Improve."
    : "";
  const { saved_labels: labels } = state.status;
  const what = labels > 1 ? `${whole(labels)} labels, each with its threshold` : `threshold ${thresholdText(state.threshold)}`;
  toast(`Downloaded ${name}, with ${what}.${unused}`);
}

$("#recording").addEventListener("click", listRecordings);
$("#recording-search").oninput = listRecordings;
$("#export").addEventListener("click", countRows);
$("#all-labels").onchange = countRows;
$("#save").onclick = saveDetector;
for (const button of $$("[data-table]")) button.onclick = () => exportTable(button.dataset.table);

on("status", () => {
  const { detector, name, folder } = state.status;
  $("#save").disabled = !detector;
  $("#saved").title = `Kept in ${folder}`;
  document.title = `${name} · fewcall`;
  if (!state.recording) $("#recording").replaceChildren(element("span", {}, name));
});

on("recording", () => {
  const { file, rate, expansion, night, clock, zone } = state.recording;
  $("#recording").replaceChildren(element("span", {}, file));
  $("#recording-facts").textContent = [
    night && `${nightName(night, { year: true })}, from ${clock} ${zone ?? ""}`.trim(),
    duration(state.recording.duration),
    hertz(rate),
    expansion !== 1 && `expanded ${expansion}×, shown in real time`,
  ]
    .filter(Boolean)
    .join(" · ");
});
