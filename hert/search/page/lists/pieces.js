// What the lists share: headings, remarks and paging.

import { linkTo, NO_QUERY } from "../address.js";
import { idOf } from "../api.js";
import { h } from "../dom.js";
import { count, partName, partPlace, sentence, size } from "../format.js";
import { limitsOf, NO_LIMITS } from "../limits.js";
import { sendAgain, unitOf } from "../uploads.js";
import { place, thumbnail } from "./cards.js";

export const heading = (...text) => h("h2", { tabIndex: -1 }, text);
export const remark = (kind, title, ...rest) =>
  h(`div.remark.${kind}`, {}, h("strong", {}, title), " ", rest);
export const notesOf = ({ notes }) => notes.map((note) => h("p.summary", {}, sentence(note)));
export const working = (text) => h("p.working", {}, text);
export const allParts = () => h("a.button", linkTo(NO_QUERY), "All parts");

export function nothingFound(now, text) {
  if (!Object.keys(limitsOf(now)).length) return remark("plain", text);
  return remark("plain", "No part meets the limits.", h("a", linkTo(NO_LIMITS), "Remove all limits"));
}

export function head(picture, title, ...lines) {
  return h("div.head", {}, picture, h("div", {}, heading(title), lines), allParts());
}

function unitChoice(token) {
  const options = ["mm", "cm", "m", "in"].map(
    (unit) => new Option(unit, unit, false, unit === unitOf(token)),
  );
  const select = h("select", { key: "unit", onchange: () => sendAgain(token, select.value) }, options);
  return h("label", {}, "Unit, if the file states none ", select);
}

export const queryName = ({ part, query }) => (part ? partName(part) : query);

// The part that is asked about, with the two questions that can be asked of it.
export function queryHead(query, now) {
  const tab = (view, label) => {
    const link = linkTo({ ...NO_QUERY, view, like: idOf(query.part ?? query) });
    return h("a", { ...link, key: label, ariaCurrent: (now.view ?? "") === view }, label);
  };
  return [
    head(
      thumbnail(idOf(query.part ?? query)),
      queryName(query),
      query.part && place(partPlace(query.part)),
      h(
        "p.facts",
        {},
        h("span", {}, size(query.size)),
        query.token && unitOf(query.token) && unitChoice(query.token),
      ),
    ),
    h("nav.tabs", { ariaLabel: "Questions" }, tab("", "Similar parts"), tab("uses", "Where used")),
  ];
}

export const pageOf = (now) => Math.max(parseInt(now.page) || 1, 1);

export function pager(now, perPage, total) {
  const [page, last] = [pageOf(now), Math.max(Math.ceil(total / perPage), 1)];
  const step = (to, label) => h("a.button", linkTo({ page: to > 1 && to, pick: "" }), label);
  return (
    (last > 1 || page > 1) &&
    h(
      "nav.pager",
      { ariaLabel: "Pages" },
      page > 1 && step(Math.min(page - 1, last), "← Previous"),
      h("span", {}, `Page ${count(page)} of ${count(last)}`),
      page < last && step(page + 1, "Next →"),
    )
  );
}
