// Talking to the server. The page's own address holds the token, so every address here is relative.

import { $, element } from "./dom.js";
import { on, state } from "./state.js";

const ahead = new Map(); // by path
let label = null;
let waiting = 0;
let lastChange = Promise.resolve();
let [connected, refused] = [true, false];

export const chooseLabel = (chosen) => (label = chosen);
export const isConnected = () => connected;

function showSaved() {
  const problem =
    (!connected && "Not connected") ||
    (state.status?.writable === false && "Read-only: nothing is saved") ||
    (refused && !waiting && "Last change not saved");
  const textContent = problem || (waiting ? "Saving…" : "All work saved");
  if (textContent !== $("#saved").textContent)
    Object.assign($("#saved"), { textContent }).dataset.tone = problem ? "no" : "";
}

export async function request(path, parameters = {}, options = {}) {
  const given = Object.entries({ label, ...parameters }).filter(([, value]) => value != null && value !== "");
  const response = await fetch(`api/${path}?${new URLSearchParams(given)}`, options).catch(() => null);
  connected = response !== null && response.status !== 403;
  showSaved();
  if (!connected) {
    throw new Error(
      "The workbench has stopped, so that was not stored. Run fewcall open again: earlier work is kept.",
    );
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const get = async (path, parameters) => (await request(path, parameters)).json();
const fetchBytes = async (path, parameters) => (await request(path, parameters)).arrayBuffer();
const keyOf = (parameters) => JSON.stringify([state.status?.results, state.status?.shown.channel, parameters]);

/** Ask now for what `getBytes` will probably be asked next at this path. */
export function fetchAhead(path, parameters) {
  ahead.set(path, { key: keyOf(parameters), bytes: fetchBytes(path, parameters).catch(() => null) });
}

export async function getBytes(path, parameters) {
  const { key, bytes } = ahead.get(path) ?? {};
  ahead.delete(path);
  return (key === keyOf(parameters) && (await bytes)) || fetchBytes(path, parameters);
}

export async function post(path, body = {}, parameters = {}) {
  const options = { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  return (await request(path, parameters, options)).json();
}

/** Run changes one after another, so that fast typing is stored in the order typed. */
export function inTurn(change) {
  waiting += 1;
  showSaved();
  const done = lastChange.then(change).finally(() => {
    waiting -= 1;
    showSaved();
  });
  lastChange = done.catch(() => {});
  return done;
}

/** `inTurn` for a change to the work. The header says so if it fails, until another succeeds. */
export const save = (change) =>
  inTurn(async () => {
    refused = true;
    const result = await change();
    refused = false;
    return result;
  });

/** Like `get`, but resolves to null if the same function was called again, or told to `forget`, meanwhile. */
export function newestOnly(load = get) {
  let newest = 0;
  async function loadNewest(...values) {
    const mine = ++newest;
    const result = await load(...values);
    return mine === newest ? result : null;
  }
  return Object.assign(loadNewest, { forget: () => ++newest });
}

/** Makes `load` run one at a time: calls that come meanwhile add up to one more, after a rest. */
export function coalesced(load) {
  let [stale, loading] = [false, false];
  return async () => {
    stale = true;
    if (loading) return;
    loading = true;
    try {
      while (stale) {
        stale = false;
        const began = performance.now();
        await load();
        if (stale) await new Promise((wake) => setTimeout(wake, 3 * (performance.now() - began)));
      }
    } finally {
      loading = false;
    }
  };
}

export async function download(path, parameters) {
  const response = await request(path, parameters);
  const name = decodeURIComponent(response.headers.get("content-disposition").split("''")[1]);
  const link = element("a", { href: URL.createObjectURL(await response.blob()), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return name;
}

on("status", showSaved);
addEventListener("beforeunload", (event) => waiting && event.preventDefault());
