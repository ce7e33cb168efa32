// A part as a card in a list.

import { go, linkTo, NO_QUERY } from "../address.js";
import { idOf, named, url } from "../api.js";
import { h, narrow } from "../dom.js";
import { breakable, partName, partPlace, size } from "../format.js";
import { library } from "../library.js";

const MOST_COLUMNS = 3; // of the user's table; the details show them all
const BADGES = {
  identical: "Identical",
  scaled: "Scaled copy",
  mirrored: "Mirrored",
  unverified: "Likely copy",
  different: "Different",
  close: "Close",
  far: "Not close",
  waiting: "Reading…",
  failed: "Failed",
};

export const badge = (kind) => kind in BADGES && h(`span.badge.${kind}`, {}, BADGES[kind]);
export const standing = (hit) => hit?.relation ?? (hit?.close ? "close" : "far");

export const thumbnail = (id) =>
  h("img.thumbnail", {
    alt: "",
    loading: "lazy",
    src: url("thumbnail", { ...named(id), state: library.state }),
  });

// A long path loses its start, since its end says more.
export const place = (text) => h("span.place", { title: text }, h("bdi", {}, text));

export function score(value) {
  // Rounded down, so that only a copy shows 1.00.
  const shown = (Math.floor(value * 100 + 1e-4) / 100).toFixed(2);
  return h("span.score", {}, h("span.unseen", {}, "score "), shown);
}

// `marks` stand over the picture. `pair` has the ids to show as A and B, if not the query and this part.
export function card(part, { marks, pair } = {}) {
  const id = idOf(part);
  const columns = Object.entries(part.columns ?? {}).filter(([, value]) => value !== "" && value !== null);
  const properties = {
    // In a narrow window the details cover the list, so Back must close them.
    ...linkTo({ pick: id }, () => go({ pick: id }, { replace: !narrow.matches })),
    ondblclick: () => go({ ...NO_QUERY, like: id }),
    key: id,
    pair,
  };
  return h(
    "li",
    {},
    h(
      "a.card",
      properties,
      thumbnail(id),
      h("span.name", {}, breakable(partName(part))),
      h("span.marks", {}, marks),
      place(partPlace(part)),
      h("span.size", {}, size(part.size, 3)),
      columns
        .slice(0, MOST_COLUMNS)
        .map(([name, value]) => h("span.column", {}, h("i", {}, name), ` ${value}`)),
    ),
  );
}

export const cards = (items) => items.length > 0 && h("ol.cards", {}, items);
