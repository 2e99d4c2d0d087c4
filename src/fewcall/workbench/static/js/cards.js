// The grid: a small spectrogram for each of state.items, fetched as it nears the screen.

import { $, element, labelColour } from "./dom.js";
import { clamp, duration, nightName, time } from "./format.js";
import { exposure, fetchPictures, paintPicture, palette } from "./picture.js";
import { playCall } from "./player.js";
import { nightKey } from "./presence.js";
import { givenLabel, isMark, isSelected, on, set, state, toneOf } from "./state.js";
import { anticipate, reveal, typical } from "./view.js";

const grid = $("#cards");
const [COLUMNS, ROWS, HEIGHT_PX] = [208, 140, 112];
const MOST_IN_FLIGHT = 2;
const BADGES = { yes: "Yes", no: "No", unsure: "Unsure", counter: "Not this call" };
let cards = new Map(); // by item id
let inFlight = 0;
const easel = element("canvas");

/** As an image: the browser gives each canvas a layer of its own, and a grid of them slows every frame. */
function paint({ image, picture }) {
  paintPicture(easel, picture, palette(exposure([picture])));
  image.style.backgroundImage = `url(${easel.toDataURL("image/jpeg", 1)})`;
}

function fetchNear() {
  for (const card of cards.values()) {
    if (inFlight >= MOST_IN_FLIGHT) return;
    if (!card.near || card.asked) continue;
    card.asked = true;
    inFlight += 1;
    fetchPictures({ ...card.window, columns: COLUMNS, rows: ROWS })
      .then(([picture]) => paint(Object.assign(card, { picture })))
      .catch((error) => card.node.append(element("p", { className: "problem" }, error.message)))
      .finally(() => {
        card.node.dataset.loaded = true;
        inFlight -= 1;
        fetchNear();
      });
  }
}

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) target.card.near = isIntersecting;
    fetchNear();
  },
  { root: grid, rootMargin: "160px" },
);

/** All cards share one scale where they can, so that an odd one stands out. */
function windowOf(item, usual) {
  const span = Math.max(3 * usual.length, 1.4 * (item.end - item.start));
  const start = (item.start + item.end - span) / 2;
  const low = Math.min(usual.band.low, item.low ?? Infinity);
  return { file: item.file, start, end: start + span, low, high: Math.max(usual.band.high, item.high ?? 0) };
}

/** Two lines: where the call is, with its score or length; and when. */
function footerOf(item) {
  const name = item.file
    .split("/")
    .pop()
    .replace(/\.[^.]*$/, "");
  const [where, when] = item.night
    ? [item.site || name, `${nightName(item.night)}, ${item.clock.slice(0, 5)}`]
    : [name, `at ${time(item.start, 1)}`];
  // Seeing the score would sway a verdict that is meant to test it.
  const figure = isMark(item) ? duration(item.end - item.start) : state.step === "validate" ? "" : item.score.toFixed(2);
  const line = (text) => element("span", { className: "muted" }, text);
  return element("footer", {}, line(where), element("b", {}, figure), line(when));
}

function makeCard(item, window) {
  const image = element("div", { className: "image" });
  const outline = element("div", { className: "outline" });
  const across = (seconds) => `${(100 * seconds) / (window.end - window.start)}%`;
  const down = (hz) => `${(HEIGHT_PX * hz) / (window.high - window.low)}px`;
  const [low, high] = [item.low ?? window.low, item.high ?? window.high];
  Object.assign(outline.style, {
    left: across(item.start - window.start),
    width: across(item.end - item.start),
    top: down(window.high - high),
    height: down(high - low),
  });
  const footer = footerOf(item);
  const badge = element("span", { className: "badge" });
  const title = `${item.file}, ${time(item.start, 3)}`;
  const node = element("div", { className: "card", role: "option", title }, image, outline, badge, footer);
  node.card = { node, image, badge, window, item, step: state.step };
  node.onclick = () => choose(node.card.item);
  watcher.observe(node);
  return node.card;
}

function decorate() {
  for (const { node, badge, item } of cards.values()) {
    const [tone, given] = [toneOf(item), givenLabel(item)];
    const look = [tone, isSelected(item), state.saving.has(item.id), given];
    if (String(look) === node.look) continue;
    Object.assign(node, { look: String(look), ariaSelected: look[1], ariaBusy: look[2] }).dataset.tone = tone;
    Object.assign(badge, { textContent: given ? `→ ${given}` : (BADGES[tone] ?? ""), hidden: !BADGES[tone] });
    badge.style.background = given ? labelColour(state.status.labels.indexOf(given)) : "";
  }
}

/** The cards under a heading for each site and night. */
function groups() {
  const sections = new Map();
  for (const { item, node } of cards.values()) {
    const night = item.night ? nightName(item.night, { year: true }) : "No clock time";
    const heading = element("h3", {}, [item.site, night].filter(Boolean).join(" · "));
    if (!sections.has(nightKey(item))) sections.set(nightKey(item), element("section", { role: "group" }, heading));
    sections.get(nightKey(item)).append(node);
  }
  return sections.values();
}

function rebuild() {
  const usual = state.items.length ? typical(state.items) : null;
  const before = cards;
  cards = new Map(
    state.items.map((item) => {
      const window = windowOf(item, usual);
      const old = before.get(item.id);
      const same =
        old?.step === state.step && JSON.stringify([old.window, old.item]) === JSON.stringify([window, item]);
      return [item.id, same ? old : makeCard(item, window)];
    }),
  );
  for (const [id, card] of before) if (cards.get(id) !== card) watcher.unobserve(card.node);
  grid.classList.toggle("grouped", Boolean(state.presence));
  grid.replaceChildren(...(state.presence ? groups() : [...cards.values()].map(({ node }) => node)));
  decorate();
}

/** Select a call, show it in its recording, and play it if sound is on. */
export async function choose(item, { silently = false } = {}) {
  set({ selected: item });
  if (!silently && !isMark(item) && $("#autoplay").checked) playCall(item);
  await reveal(item);
  if (!isMark(item)) anticipate(state.items[state.items.findIndex(({ id }) => id === item.id) + 1]);
}

export function moveSelection(across, down = 0) {
  if (!state.items.length) return;
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length * (state.presence ? 3 : 1);
  const at = state.items.findIndex(({ id }) => id === state.selected?.id);
  return choose(state.items[at < 0 ? 0 : clamp(at + across + down * columns, 0, state.items.length - 1)]);
}

on("items", rebuild);
on("selected records saving", decorate);
// In the frame, whose layout then serves for this too.
on("selected", () => requestAnimationFrame(() => cards.get(state.selected?.id)?.node.scrollIntoView({ block: "nearest" })));
on("display", () => cards.forEach((card) => card.picture && card.near && paint(card)));
