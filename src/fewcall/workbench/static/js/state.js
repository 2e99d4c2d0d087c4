// What the page knows. Each part listens for the keys that it shows.
// An item is a detection, or a record: a person's mark or verdict, which may lie on a detection.
// The steps are about one label. The other labels' items are drawn too, and can be selected and changed.

export const state = {
  step: "mark",
  status: null, // the server's summary
  recording: null,
  view: { start: 0, span: 1 },
  band: { low: 0, high: 1 },
  display: { brightness: 0, contrast: 0, sharpness: 0 },
  records: [], // of the label on show
  otherRecords: [],
  marks: [], // the records that were drawn or loaded, in order of time
  draft: null, // the box being drawn or adjusted
  detections: [], // of this recording, by start
  otherDetections: [], // likewise, each label's from its threshold up
  saving: new Set(), // ids whose verdict is on its way
  scores: [], // detections per score step, in all recordings
  learned: null, // the detector's band, length, self-test and notes
  threshold: 0.5,
  validation: null,
  recall: null, // the stretch to mark, and the figures so far
  presence: null, // the sites and nights to confirm
  items: [], // what the grid shows
  selected: null,
  upcoming: null, // the next card, with its recording and view
  cursor: null,
  playing: false,
};

const listeners = [];
let recordsById = new Map(); // by their own ids, and by their detections'
let labelsByBox = new Map(); // of the other labels' yeses

export function on(keys, listener) {
  listeners.push({ keys: keys.split(" "), listener });
}

export function set(changes) {
  Object.assign(state, changes);
  for (const { keys, listener } of listeners) if (keys.some((key) => key in changes)) listener();
}

export const isMarking = () => state.step === "mark" || state.step === "recall";

export const isRecord = (item) => item != null && "verdict" in item;
export const isMark = (item) => isRecord(item) && item.score == null;

/** The record that an item is, or that lies on it, as it stands now. */
export const recordOf = (item) => recordsById.get(item?.id);
export const verdictOf = (item) => recordOf(item)?.verdict ?? null;

export const hasSeveralLabels = () => state.status?.labels.length > 1;
export const labelOf = (item) => (recordOf(item) ?? item).label ?? state.status.label;
const boxKey = ({ file, start, end }) => `${file} ${start} ${end}`;

/** The other label that a rejected item was given, if any. */
export const givenLabel = (item) => (verdictOf(item) === "no" ? labelsByBox.get(boxKey(recordOf(item))) : undefined);

export const isSelected = (item) =>
  item.id === state.selected?.id || (recordOf(item) ?? false) === recordOf(state.selected);

/** The changes to `set`, for these records of all labels. */
export function withRecords(all, label) {
  const [records, otherRecords] = [true, false].map((own) => all.filter((one) => (one.label === label) === own));
  recordsById = new Map(all.flatMap((one) => [one.id, one.detection].filter(Boolean).map((id) => [id, one])));
  labelsByBox = new Map(otherRecords.filter(({ verdict }) => verdict === "yes").map((one) => [boxKey(one), one.label]));
  const marks = records.filter(isMark).sort((a, b) => a.file.localeCompare(b.file) || a.start - b.start);
  return {
    records,
    otherRecords,
    ...(JSON.stringify(marks) !== JSON.stringify(state.marks) && { marks }),
    ...(isRecord(state.selected) && { selected: recordOf(state.selected) ?? null }),
  };
}

export function toneOf(item) {
  const record = recordOf(item) ?? item;
  return (isMark(record) && { yes: "example", no: "counter" }[record.verdict]) || (record.verdict ?? "");
}

/** How many detections reach the threshold. */
export function keptAt(threshold) {
  return state.scores.slice(Math.round(threshold * 1000)).reduce((sum, number) => sum + number, 0);
}
