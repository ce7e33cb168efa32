// The parts nearest to a shape, a description or a photo.

import { go } from "../address.js";
import { get, named } from "../api.js";
import { h } from "../dom.js";
import { limitsOf } from "../limits.js";
import { badge, card, cards, score, standing } from "./cards.js";
import { head, notesOf, nothingFound, queryHead, queryName, remark } from "./pieces.js";

const STEP = 24;
const MOST = 1000; // the server's limit

const SHAPE_SCORE = [
  "The score says how alike two shapes look, up to 1, whatever their size and pose. It orders the parts of this " +
    "index, and does not say that one can replace another.",
  "“Identical”, “Scaled copy” and “Mirrored” were measured, surface against surface. “Likely copy” could not be.",
  "“Not close” marks a part that is less like yours than most parts of this index are like their nearest.",
];
const MATCH_SCORE = [
  "The score says how well pictures of the part match what you gave. It only orders this list, so " +
    "even the first part may be no match.",
];

function explained(paragraphs) {
  const summary = h("summary", { key: "score" }, "What the score means");
  return h(
    "details",
    {},
    summary,
    paragraphs.map((text) => h("p", {}, text)),
  );
}

// Asks for one part more than is shown, to learn whether there are more.
async function ranked(route, parameters, now, signal, marksOf) {
  const k = Math.min(Math.max(parseInt(now.k) || STEP, 1), MOST);
  const answer = await get(route, { ...parameters, k: Math.min(k + 1, MOST), ...limitsOf(now) }, signal);
  const hits = answer.results.slice(0, k);
  const more = () => go({ k: k + Math.max(STEP, k) }, { replace: true });
  const list = [
    notesOf(answer),
    !hits.length && nothingFound(now, "The index holds no other part."),
    cards(hits.map((hit) => card(hit, { marks: [score(hit.score), marksOf?.(hit)] }))),
    answer.results.length > k && h("div.pager", {}, h("button", { onclick: more }, "Show more")),
  ];
  return [answer, list];
}

export async function byShape(now, signal) {
  const marksOf = (hit) => standing(hit) !== "close" && badge(standing(hit));
  const [query, list] = await ranked("similar", named(now.like), now, signal, marksOf);
  const far = query.results.length > 0 && query.results.every((hit) => standing(hit) === "far");
  const within = Object.keys(limitsOf(now)).length ? " within the limits" : "";
  return {
    title: `Similar to ${queryName(query)}`,
    opens: true,
    content: [
      queryHead(query, now),
      explained(SHAPE_SCORE),
      far && remark("caution", `Nothing${within} is close.`, "These are only the least different parts."),
      list,
    ],
  };
}

export async function byWords(now, signal) {
  const [, list] = await ranked("words", { text: now.words }, now, signal);
  const title = `Parts that look like “${now.words}”`;
  return { title, opens: true, content: [head(null, title), explained(MATCH_SCORE), list] };
}

export async function byPhoto(now, signal) {
  const [photo, list] = await ranked("photo", { token: now.photo }, now, signal);
  const title = `Parts that look like ${photo.query}`;
  const picture = h("img", { alt: "", src: photo.thumbnail });
  return { title, opens: true, content: [head(picture, title), explained(MATCH_SCORE), list] };
}
