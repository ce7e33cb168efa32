// The 3D view with its scale bars and numbered regions; or the parts' pictures, where it cannot be shown.

import { $, fill, h } from "../dom.js";
import { count, measure } from "../format.js";
import { thumbnail } from "../lists/cards.js";

export const MOST_REGIONS = 8; // that are numbered; the smaller ones are only coloured
const LONGEST_BAR = 70; // pixels
const canvas = $("stage").querySelector("canvas");
const legend = $("legend");

let loading, viewer;
let shown = { surfaces: [], regions: [] };

// Gives the viewer, or null without WebGL 2. three.js is large, so it is loaded when it is first needed.
export async function loadViewer() {
  const hasWebGl = () => document.createElement("canvas").getContext("webgl2");
  loading ??= hasWebGl()
    ? import("./viewer.js").then(({ createViewer }) => createViewer(canvas, layOver))
    : false;
  return (viewer = (await loading) || null);
}

// The longest length of 1, 2 or 5 times a power of ten that is at most this.
function roundLength(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  return power * [5, 2, 1].find((step) => step * power <= most * 1.001);
}

function layOver() {
  for (const [pane, { millimetres }] of shown.surfaces.entries()) {
    const [bar, ...pins] = $("panes").children[pane].children;
    const perMillimetre = viewer.pixels(pane) / millimetres;
    const length = roundLength(LONGEST_BAR / perMillimetre);
    bar.textContent = measure(length, "mm");
    bar.style.width = `${length * perMillimetre}px`;
    for (const [at, pin] of pins.entries()) {
      const { x, y } = viewer.seen(pane, shown.regions[at].point);
      pin.style.cssText = `left: ${50 + 50 * x}%; top: ${50 - 50 * y}%; --number: ${at}`;
    }
  }
}

function applyLook() {
  const colour = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);
  const names = legend.colours.checked ? ["part", "added", "removed"] : ["part", "part", "part"];
  viewer?.setLook(names.map(colour), !legend.hidden && legend.through.checked);
  $("stage").classList.toggle("plain", !legend.colours.checked);
}

// The legend takes its place as soon as a comparison is `awaited`, so that the buttons below it never move.
export function showPictures(ids, note, awaited = false) {
  shown = { surfaces: [], regions: [] };
  $("stage").classList.remove("live");
  legend.hidden = !awaited;
  fill(
    $("panes"),
    ids.map((id) => h("div", {}, thumbnail(id))),
  );
  $("stage-note").textContent = note;
}

export function showSurfaces({ surfaces, regions = [], aligned, names }) {
  shown = { surfaces, regions: regions.slice(0, MOST_REGIONS) };
  const pins = () => shown.regions.map(({ kind }, at) => h(`span.pin.${kind}`, {}, String(at + 1)));
  fill(
    $("panes"),
    surfaces.map(() => h("div", { ariaHidden: true }, h("span.scale"), pins())),
  );
  $("stage").classList.add("live");
  canvas.ariaLabel = `${names.join(" and ")} in 3D`;
  legend.hidden = !aligned;
  const reduced = surfaces.find(({ corners, triangles }) => triangles > corners.length / 9);
  $("stage-note").textContent = reduced
    ? `Simplified for this view from ${count(reduced.triangles)} triangles.`
    : "";
  viewer.show(surfaces, aligned);
  applyLook();
}

// Added material is on B, and removed material on A.
export function closeUp(number) {
  const region = shown.regions[number];
  if (!region) return;
  viewer.closeUp(region.kind === "added" ? 1 : 0, region.point, region.width);
  $("stage").scrollIntoView({ block: "nearest" });
}

legend.addEventListener("change", applyLook);
$("viewer-buttons").addEventListener("click", ({ target }) => viewer.press(target.value));
