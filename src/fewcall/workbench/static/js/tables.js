// Loading tables of marks, and asking what the server cannot decide of them.

import { post, save } from "./api.js";
import { $, ask, element, toast } from "./dom.js";
import { count } from "./format.js";
import { remember } from "./history.js";
import { state } from "./state.js";
import { showLabel } from "./sync.js";
import { reveal, typical } from "./view.js";

const menu = (ariaLabel, options) =>
  element("select", { ariaLabel }, ...options.map(([value, text]) => new Option(text, value)));

async function askLabel(name, { labels }) {
  const select = menu("Label", [
    ["each", "Each label as a call of its own"],
    ["one", `All as examples of "${state.status.label}"`],
    ...labels.map(([label, number]) => [`"${label}"`, `Only ${label ? `"${label}"` : "those without a label"} (${number})`]),
  ]);
  return (await ask(`Which calls does ${name} mark?`, "Load marks", select)) && { choice: select.value };
}

async function askWhere(name, { other_label: other }) {
  const { label } = state.status;
  const select = menu("Load as", [
    ["own", `A call of its own, "${other}"`],
    ["examples", `Examples of "${label}"`],
    ["counter-examples", `Counter-examples of "${label}"`],
  ]);
  return (await ask(`${name} marks "${other}". Load it as`, "Load marks", select)) && { into: select.value };
}

async function askSame(name, { doubt }) {
  const select = menu("Recording", [
    ["false", "Another recording: leave those marks out"],
    ["true", "The same recording, moved: load them"],
  ]);
  const agreed = await ask("Is it the same recording?", "Go on", element("p", {}, doubt), select);
  return agreed && { same: select.value };
}

/** Resolves to a sentence on how it went. */
async function loadTable(table) {
  const { name } = table;
  const choices = { name, file: state.recording?.file };
  let loaded;
  while ((loaded = await save(() => post("records/table", table, choices))).question) {
    const { question } = loaded;
    const answer = await (question.labels ? askLabel : question.doubt ? askSame : askWhere)(name, question);
    if (!answer) return `${name} was not loaded.`;
    Object.assign(choices, answer);
  }
  await showLabel(loaded.label);
  remember(`loading ${name}`, loaded.changes);
  const added = loaded.changes.map(([, after]) => after).filter(Boolean);
  if (added.length) {
    const { length } = typical(added);
    await reveal(added.find(({ start, end }) => end - start === length));
  }
  const labels = new Set(added.map(({ label }) => label));
  const outcome = added.length
    ? `Loaded ${count(added.length, "mark")} of ${labels.size > 1 ? `${labels.size} labels` : `"${loaded.label}"`} from ${name}.`
    : `The marks of ${name} are here already.`;
  return [outcome, ...loaded.notes].join(" ");
}

/** One that is refused does not stop the others. */
async function loadTables(tables) {
  const outcomes = [];
  let tone = "";
  for (const table of tables) {
    try {
      outcomes.push(await loadTable(table));
    } catch (error) {
      outcomes.push(error.message);
      tone = "no";
    }
  }
  if (outcomes.length) toast(outcomes.join("\n"), tone);
}

$("#load").onclick = () => $("#marks-file").click();
$("#marks-file").onchange = ({ target }) => loadTables([...target.files]).finally(() => (target.value = ""));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  loadTables([...event.dataTransfer.files]);
});
