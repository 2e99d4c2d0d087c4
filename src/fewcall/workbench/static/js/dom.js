// Building the page. Text always goes in as text, never as markup.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

export function element(tag, { dataset = {}, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.dataset, dataset);
  made.append(...children);
  return made;
}

/** Fill a menu with [value, text] pairs. One that has them already is left alone, as it may be open. */
export function showOptions(select, options, chosen) {
  if (String([...select.options].map(({ value, text }) => [value, text])) !== String(options))
    select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  if (document.activeElement !== select) select.value = chosen;
}

let toastTimer;

export function toast(message, tone = "") {
  Object.assign($("#toast"), { textContent: message, hidden: false }).dataset.tone = tone;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").hidden = true), 3000 + 60 * message.length);
}

/** Resolves to whether the user agreed. */
export function ask(title, action, ...content) {
  const dialog = $("#question");
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector("div").replaceChildren(...content);
  dialog.querySelector(".primary").textContent = action;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

const style = getComputedStyle(document.documentElement);
const colours = {};
export const colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));

// Chosen to stand out on the spectrogram, and from the red of a no. Further labels go round the hues.
const LABEL_COLOURS = ["#58d3f7", "#ffe14d", "#6fe86a", "#ffa3e0", "#ffffff", "#ff9f40", "#7f9bff", "#2fd6b0", "#c9b78a"];
export const labelColour = (number) => LABEL_COLOURS[number] ?? `hsl(${30 + ((137.5 * number) % 290)} 85% 72%)`;

/** Returns a function that has `draw(context, width, height)` run before the next frame. So does a resize. */
export function painter(canvas, draw) {
  let waiting = false;
  function paint() {
    waiting = false;
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!width || !height) return;
    const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down)
      Object.assign(canvas, { width: across, height: down });
    const context = canvas.getContext("2d");
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, width, height);
    context.font = `11px ${style.fontFamily}`;
    context.save();
    draw(context, width, height);
    context.restore();
  }
  new ResizeObserver(paint).observe(canvas);
  return () => {
    if (!waiting) requestAnimationFrame(paint);
    waiting = true;
  };
}

/** Follow the pointer from a pointerdown until it is released. */
export function drag(down, move, release = () => {}) {
  const target = down.currentTarget;
  target.setPointerCapture(down.pointerId);
  target.addEventListener("pointermove", move);
  const finish = (up) => {
    target.removeEventListener("pointermove", move);
    release(up);
  };
  target.addEventListener("lostpointercapture", finish, { once: true });
}

for (const button of $$("dialog footer button"))
  button.onclick = () => button.closest("dialog").close(button.value);

for (const button of $$("[popovertarget]")) {
  button.addEventListener("click", () => {
    const { left, right, bottom } = button.getBoundingClientRect();
    const side =
      left < innerWidth / 2
        ? { left: `${left}px`, right: "" }
        : { left: "", right: `${innerWidth - right}px` };
    Object.assign(button.popoverTargetElement.style, { top: `${bottom + 6}px`, ...side });
  });
}
