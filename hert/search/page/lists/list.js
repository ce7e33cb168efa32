// The left pane: it shows the list that the address asks for, and keeps the focus and the scrolling.

import { go } from "../address.js";
import { named } from "../api.js";
import { $, h, refill } from "../dom.js";
import { sentence } from "../format.js";
import { speak } from "../notices.js";
import { arrival, sendAgain, stateOf, uploadOf } from "../uploads.js";
import { browse } from "./browse.js";
import { duplicates } from "./duplicates.js";
import { byPhoto, byShape, byWords } from "./nearest.js";
import { head, remark, working } from "./pieces.js";
import { uses } from "./uses.js";

const PATIENCE_MS = 400; // a quicker answer replaces the old list without a flash between them
const GONE = "The server no longer remembers this file. Drop it again.";
const list = $("list");

export const allCards = () => [...list.querySelectorAll(".card")];

function failure(title, message) {
  return {
    title,
    content: [head(null, title), Object.assign(remark("bad", sentence(message)), { role: "alert" })],
  };
}

// An upload on its way. Once it has a token, its results take this address's place.
async function arriving(now, signal) {
  const upload = uploadOf(now.file);
  await arrival(now.file);
  signal.throwIfAborted();
  if (!upload?.token) return failure(`No search with ${upload?.name ?? "this file"}`, upload?.error ?? GONE);
  go({ file: "", ...stateOf(upload) }, { replace: true });
}

// A list is a function of the state that gives { title, content, opens }; `opens` picks its first card.
function listFor(now) {
  if (now.view === "duplicates") return [duplicates, "Looking for duplicates…"];
  if (now.file) return [arriving, `Reading ${uploadOf(now.file)?.name}…`];
  if (now.like) return [now.view === "uses" ? uses : byShape, "Searching…"];
  return [now.photo ? byPhoto : now.words ? byWords : browse, "Searching…"];
}

async function answer(load, now, signal) {
  try {
    return await load(now, signal);
  } catch (error) {
    signal.throwIfAborted();
    const forgotten = error.status === 410 && (now.like ? named(now.like).token : now.photo);
    if (forgotten && sendAgain(forgotten)) return null; // the address has moved on
    return failure("No results", forgotten ? GONE : error.message);
  }
}

// With `inPlace`, this is the same search again, so the list stays where the user has it.
export async function showList(now, signal, { inPlace, onWait }) {
  const [load, waiting] = listFor(now);
  const put = (content) => refill(list, content, () => list.querySelector("h2"));
  const wait = () => {
    if (signal.aborted) return;
    put([h("h2.unseen", { tabIndex: -1 }, "Please wait"), working(waiting)]);
    speak(waiting);
    onWait();
  };
  const timer = inPlace ? null : setTimeout(wait, PATIENCE_MS);
  list.ariaBusy = true;
  const shown = await answer(load, now, signal).finally(() => clearTimeout(timer));
  signal.throwIfAborted();

  const [before, wantsMore] = [allCards().length, document.activeElement.matches(".pager button")];
  put(shown.content);
  list.ariaBusy = false;
  if (!inPlace) list.scrollTop = 0;
  else if (wantsMore) allCards()[before]?.focus();
  if (!inPlace) speak(shown.title);
  document.title = `${shown.title} – HERT`;
  return shown;
}

// The cards are one stop for Tab, and the arrow keys move among them.
function makeTabStop(stop) {
  for (const card of allCards()) card.tabIndex = card === stop ? 0 : -1;
}

export function markCard(picked) {
  const cards = allCards();
  for (const card of cards) card.ariaCurrent = card === picked;
  makeTabStop(cards.find((card) => card === document.activeElement) ?? picked ?? cards[0]);
}

// The card in the nearest row above (-1) or below (1) that lies most nearly in line with this one.
function cardBeyond(card, direction) {
  const from = card.getBoundingClientRect();
  const distance = (other) => {
    const { top, left } = other.getBoundingClientRect();
    const down = (top - from.top) * direction;
    return down > 1 ? down * 1000 + Math.abs(left - from.left) : Infinity;
  };
  return allCards().reduce((best, other) => (distance(other) < distance(best) ? other : best), card);
}

list.addEventListener("focusin", ({ target }) => target.matches(".card") && makeTabStop(target));
list.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!target.matches(".card") || event.altKey || event.metaKey) return;
  const cards = allCards();
  const next = {
    ArrowLeft: () => cards[cards.indexOf(target) - 1],
    ArrowRight: () => cards[cards.indexOf(target) + 1],
    ArrowUp: () => cardBeyond(target, -1),
    ArrowDown: () => cardBeyond(target, 1),
    Home: () => cards[0],
    End: () => cards.at(-1),
  }[key];
  if (!next) return;
  event.preventDefault();
  next()?.focus();
});
