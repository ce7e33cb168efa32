// All parts, or those with some words in their names.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { limitsOf } from "../limits.js";
import { card, cards } from "./cards.js";
import { heading, notesOf, nothingFound, pageOf, pager } from "./pieces.js";

const PER_PAGE = 60;

export async function browse(now, signal) {
  const asked = { text: now.text, offset: (pageOf(now) - 1) * PER_PAGE, limit: PER_PAGE, ...limitsOf(now) };
  const answer = await get("parts", asked, signal);
  const { total, parts } = answer;
  const title = counted(total, "part") + (now.text ? ` named “${now.text}”` : "");
  return {
    title,
    content: [
      h("div.head", {}, heading(title)),
      notesOf(answer),
      !total && nothingFound(now, now.text ? "No name holds all of these words." : "The index is empty."),
      cards(parts.map((part) => card(part))),
      pager(now, PER_PAGE, total),
    ],
  };
}
