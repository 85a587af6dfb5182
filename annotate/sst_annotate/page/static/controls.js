// The two ways to answer. Each gives its `node`, the values of the digit keys as `shortcuts`, a `show(value)` that
// takes null for no answer, and a `step(value, by)` for the arrow keys.
import { describe, element } from "./common.js";

const DIGIT_KEYS = 9;
const MOST_DRAWN_TICKS = 51;
const PHONE_WIDTH = 640;

const clamp = (value, lowest, highest) => Math.min(Math.max(value, lowest), highest);
const keyHint = (index) => (index >= 0 && index < DIGIT_KEYS ? element("kbd", { ariaHidden: "true" }, index + 1) : "");

/** A range input always has a value, and lies flat in older phones. This slider starts with none. */
export function slider(scheme, colours, choose) {
  const captioned = Object.keys(scheme.captions).map(Number);
  const everyTick = Array.from({ length: scheme.ticks }, (_, index) => index + 1);
  const shortcuts = scheme.ticks <= DIGIT_KEYS ? everyTick : captioned.slice(0, DIGIT_KEYS);
  const place = (node, tick) => (node.style.setProperty("--at", (tick - 1) / (scheme.ticks - 1)), node);

  const track = element("div", { className: "track" });
  const thumb = element("div", { className: "thumb" });
  const ticks = (scheme.ticks <= MOST_DRAWN_TICKS ? everyTick : captioned).map((tick) =>
    place(element("div", { className: captioned.includes(tick) ? "tick major" : "tick" }), tick),
  );
  const captions = captioned.map((tick) =>
    place(element("div", { className: "caption" }, keyHint(shortcuts.indexOf(tick)), scheme.captions[tick]), tick),
  );
  const grip = element("div", { className: "grip" }, track, ...ticks, thumb);
  const rail = element("div", { className: "rail" }, grip, ...captions);
  const node = element("div", { className: "slider", role: "slider", tabIndex: 0 }, rail);
  Object.assign(node, { ariaValueMin: 1, ariaValueMax: scheme.ticks });
  node.setAttribute("aria-labelledby", "question");
  const gaps = captioned.slice(1).map((tick, index) => (tick - captioned[index]) / (scheme.ticks - 1));
  node.style.setProperty("--room", Math.min(0.25, ...gaps));
  node.style.setProperty("--colours", colours.join());

  function tickUnder(event) {
    const box = rail.getBoundingClientRect();
    const upright = node.classList.contains("upright");
    const share = upright ? (box.bottom - event.clientY) / box.height : (event.clientX - box.left) / box.width;
    return 1 + Math.round(clamp(share, 0, 1) * (scheme.ticks - 1));
  }

  // Only the strip along the track takes a drag. A swipe anywhere else scrolls, and makes no click.
  grip.onpointerdown = (event) => {
    if (event.button) return;
    grip.setPointerCapture(event.pointerId);
    choose(tickUnder(event));
  };
  grip.onpointermove = (event) => grip.hasPointerCapture(event.pointerId) && choose(tickUnder(event));
  captions.forEach((caption, index) => (caption.onclick = () => choose(captioned[index])));

  // It stands upright on a phone, and wherever its captions would be cut off.
  let fittedTo = 0;
  function fit() {
    if (!node.offsetWidth || fittedTo === innerWidth) return;
    fittedTo = innerWidth;
    node.classList.remove("upright");
    const isCut = (caption) => caption.scrollWidth > caption.clientWidth || caption.scrollHeight > caption.clientHeight;
    node.classList.toggle("upright", innerWidth <= PHONE_WIDTH || captions.some(isCut));
    const tallest = Math.max(...captions.map((caption) => caption.offsetHeight));
    node.style.setProperty("--caption-height", `${tallest}px`);
  }
  addEventListener("resize", fit);

  const middle = Math.ceil(scheme.ticks / 2);
  return {
    node,
    shortcuts,
    step: (value, by) => clamp((value ?? middle) + by, 1, scheme.ticks),
    show(value) {
      fit();
      place(thumb, value ?? middle).hidden = value === null;
      node.ariaValueNow = value ?? middle;
      node.ariaValueText = value === null ? "no answer yet" : describe(scheme, value);
      captions.forEach((caption, index) => caption.classList.toggle("current", captioned[index] === value));
    },
  };
}

export function categories(scheme, choose) {
  const buttons = scheme.classes.map((name, index) =>
    element("button", { type: "button", role: "radio", onclick: () => choose(index) }, name, " ", keyHint(index)),
  );
  const node = element("div", { className: "categories", role: "radiogroup", tabIndex: -1 }, ...buttons);
  node.setAttribute("aria-labelledby", "question");
  return {
    node,
    shortcuts: [...buttons.keys()].slice(0, DIGIT_KEYS),
    step: (value, by) => clamp((value ?? -1) + by, 0, buttons.length - 1),
    show(value) {
      buttons.forEach((button, index) => {
        button.ariaChecked = index === value;
        button.tabIndex = index === (value ?? 0) ? 0 : -1;
      });
      buttons[value]?.focus({ preventScroll: true });
    },
  };
}
