// What is known of the parts, and of their differences, in words and tables.

import { linkTo } from "../address.js";
import { idOf } from "../api.js";
import { h } from "../dom.js";
import { count, counted, figure, measure, partName, size } from "../format.js";
import { badge } from "../lists/cards.js";
import { closeUp, MOST_REGIONS } from "./stage.js";

const MOST_BODIES = 200;
const mm = (length) => measure(Number(length.toFixed(6)), "mm", 3); // less than a nanometre is rounding noise
const row = (name, cells) =>
  h(
    "tr",
    {},
    h("th", { scope: "row" }, name),
    cells.map((cell) => h("td", {}, cell)),
  );

function table(caption, names, rows) {
  const head =
    names &&
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        names.map((name) => h(name ? "th" : "td", {}, name)),
      ),
    );
  return rows.length > 0 && h("table", {}, h("caption", {}, caption), head, h("tbody", {}, rows));
}

export function verdict({ relation, scale, max_deviation, regions }) {
  const resized = Math.abs(scale - 1) > 1e-3 ? `${figure(scale)} times the size of` : "";
  const words = {
    identical: "The same shape and size",
    scaled: `B is ${resized || "a scaled"} A`,
    mirrored: `B is the mirror image of A${resized && `, ${figure(scale)} times its size`}`,
    different: `${counted(regions.length, "region")}, up to ${mm(max_deviation)} apart`,
  };
  return [badge(relation), " ", words[relation]];
}

export function differences(comparison, canShow) {
  const { regions, tolerance, max_tolerance } = comparison;
  const region = ({ kind, size: sides, deviation }, at) => {
    const label = [h(`span.pin.${kind}`, {}, String(at + 1)), kind === "added" ? " Added" : " Removed"];
    const name = canShow
      ? h("button.link", { title: "Zoom to it", onclick: () => closeUp(at) }, label)
      : label;
    return row(name, [
      size(
        sides.toSorted((a, b) => b - a),
        3,
      ),
      mm(deviation),
    ]);
  };
  const some =
    regions.length > MOST_REGIONS ? `The ${MOST_REGIONS} largest of ${count(regions.length)} regions` : "";
  const curved = mm(max_tolerance) === mm(tolerance) ? "" : `; up to ${mm(max_tolerance)} on curved faces`;
  return [
    table(some || "Regions", ["In B", "Size", "Deviation"], regions.slice(0, MOST_REGIONS).map(region)),
    table("Distance between the surfaces", null, [
      row("Largest", [mm(comparison.max_deviation)]),
      row("Mean", [mm(comparison.mean_deviation)]),
      row("Tolerance", [mm(tolerance) + curved]),
    ]),
  ];
}

function factsOf(query) {
  const part = query.part ?? query;
  return [
    ["Size", size(query.size)],
    ["Volume", measure(part.volume, "mm³")],
    ["Area", measure(part.area, "mm²")],
    ["Product", part.name],
    ["Class", part.coarse],
    ["In its file", part.body && counted(part.count, "time")],
    ["Shown", part.share < 1 && "Without the specks, ground or further copies in its file"],
    // The space keeps a column of the user's apart from a row above of the same name.
    ...Object.entries(part.columns ?? {}).map(([name, value]) => [`${name} `, String(value ?? "")]),
  ];
}

export function facts(queries) {
  const known = queries.map((query) => new Map(factsOf(query).filter(([, value]) => value)));
  const names = new Set(queries.flatMap((query) => factsOf(query).map(([name]) => name)));
  const rows = [...names]
    .filter((name) => known.some((one) => one.has(name)))
    .map((name) =>
      row(
        name,
        known.map((one) => one.get(name) ?? "–"),
      ),
    );
  return (
    rows.length > 0 &&
    Object.assign(table("Facts", queries.length > 1 && ["", "A", "B"], rows), { id: "facts" })
  );
}

export function bodies({ query, bodies: held = [] }) {
  const body = (part) => {
    const link = h("a", { ...linkTo({ pick: idOf(part) }), key: idOf(part) }, partName(part));
    return row(link, [size(part.size), count(part.count)]);
  };
  const some =
    held.length > MOST_BODIES ? `The first ${MOST_BODIES} of ${count(held.length)} bodies` : "Bodies";
  return table(`${some} in ${query}`, ["Name", "Size", "Count"], held.slice(0, MOST_BODIES).map(body));
}
