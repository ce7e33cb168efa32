// The limits on what may be found: the class, the panel of ranges, and a chip for each limit in force.

import { go, state } from "./address.js";
import { $, fill, h, readNumber, refill } from "./dom.js";
import { library } from "./library.js";

const RANGES = [
  ["size", "Longest side", "mm"],
  ["width", "Middle side", "mm"],
  ["thickness", "Shortest side", "mm"],
  ["volume", "Volume", "mm³"],
  ["area", "Area", "mm²"],
];
const CHIPS = {
  coarse: (value) => `Class ${value}`,
  size_within: (value) => `Size within ${value}%`,
  where: (value) => value,
};
for (const [key, label, unit] of RANGES) {
  CHIPS[`min_${key}`] = (value) => `${label} ≥ ${value} ${unit}`;
  CHIPS[`max_${key}`] = (value) => `${label} ≤ ${value} ${unit}`;
}

export const NO_LIMITS = Object.fromEntries(Object.keys(CHIPS).map((key) => [key, ""]));

// The limits in force, as the server takes them. Only a search by shape has a size to be near to.
export function limitsOf(now) {
  const keys = Object.keys(CHIPS).filter((key) => now[key]?.length && (key !== "size_within" || now.like));
  return Object.fromEntries(keys.map((key) => [key, now[key]]));
}

const limit = (changes) => go({ ...changes, page: "", pick: "" });

function chip(key, value) {
  const onclick = () => limit({ [key]: [state()[key]].flat().filter((other) => other !== value) });
  const label = CHIPS[key](value);
  return h(
    "li",
    {},
    h("button.chip", { key: label, ariaLabel: `Remove the limit ${label}`, onclick }, label),
  );
}

export function showLimits(now) {
  const chips = Object.entries(limitsOf(now)).map(([key, values]) =>
    [values].flat().map((one) => chip(key, one)),
  );
  refill($("chips"), chips, () => $("open-limits"));
  for (const input of $("ranges").elements) {
    if (input !== document.activeElement) input.value = now[input.name] ?? "";
  }
  $("ranges").size_within.disabled = !now.like;
  $("class").value = now.coarse ?? "";
}

let offered;

// Only when they change, since that closes an open menu.
export function offerLimits() {
  const choices = JSON.stringify([library.classes, library.columns]);
  if (choices === offered) return;
  offered = choices;
  fill(
    $("class"),
    new Option("All classes", ""),
    library.classes.map((name) => new Option(name, name)),
  );
  fill(
    $("condition").column,
    library.columns.map((name) => new Option(name, name)),
  );
  $("condition").hidden = !library.columns.length;
}

const field = (name, ariaLabel, placeholder) =>
  h("input", { name, ariaLabel, placeholder, inputMode: "decimal" });
fill(
  $("ranges"),
  RANGES.map(([key, label, unit]) => [
    h("span", {}, label),
    field(`min_${key}`, `${label}, from`, "from"),
    field(`max_${key}`, `${label}, to`, "to"),
    h("span.muted", {}, unit),
  ]),
  h("span.near", {}, "Longest side near the query’s"),
  field("size_within", "Size within, per cent", "within"),
  h("span.muted", {}, "%"),
);

$("limits").addEventListener("beforetoggle", ({ target }) => {
  const { bottom, right } = $("open-limits").getBoundingClientRect();
  target.style.cssText = `--top: ${bottom + 6}px; --right: ${right}px`;
});
$("class").addEventListener("change", ({ target }) => limit({ coarse: target.value }));
$("ranges").addEventListener("change", ({ target }) => {
  const value = readNumber(target);
  if (value !== null) limit({ [target.name]: value });
});
$("condition").addEventListener("submit", (event) => {
  event.preventDefault();
  const { column, test, value } = event.target.elements;
  limit({ where: [...new Set([...state().where, column.value + test.value + value.value.trim()])] });
  value.value = "";
});
