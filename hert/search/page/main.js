// Brings the page in line with its address and the index, whenever either changes.

import { address, linkTo, NO_QUERY, state } from "./address.js";
import { $, latestOnly, narrow } from "./dom.js";
import { onFiles } from "./dropping.js";
import { counted } from "./format.js";
import { inspect } from "./inspector/inspector.js";
import { followLibrary, library } from "./library.js";
import { offerLimits, showLimits } from "./limits.js";
import { showDuplicateOptions } from "./lists/duplicates.js";
import { allCards, markCard, showList } from "./lists/list.js";
import { showSearchBox } from "./search-box.js";
import { showUploads, takeFiles } from "./uploads.js";

let listed = {}; // what the list now shows: { search, k, opens, seen }
let updates = 0; // of the index; `seen` is their count when the list was asked for

function showControls(now) {
  const reviewing = now.view === "duplicates";
  $("to-find").ariaCurrent = !reviewing;
  $("to-duplicates").ariaCurrent = reviewing;
  $("find-bar").hidden = reviewing || (now.view === "uses" && "like" in now); // limits apply to neither
  $("duplicates-bar").hidden = !reviewing;
  showSearchBox(now);
  showLimits(now);
  showDuplicateOptions(now);
  showUploads(now);
}

function showDetails(now) {
  const [cards, query] = [allCards(), listed.opens && now.like]; // a search that failed has no query
  // With no card chosen, a pinned part is shown beside the query, and a query beside its first result.
  const pinnedElse = now.pin && query && now.pin !== query;
  const first = listed.opens && !narrow.matches && !pinnedElse ? cards[0] : undefined;
  const card = now.pick ? cards.find(({ key }) => key === now.pick) : first;
  markCard(card);
  document.body.classList.toggle("picked", Boolean(now.pick));
  const visible = !narrow.matches || now.pick;
  const ids = (!now.pin && card?.pair) || [now.pin ?? query, now.pick ?? card?.key ?? query];
  // A part and a file that holds it differ in nearly everything, so they are not compared.
  inspect(visible ? [...new Set(ids.filter(Boolean))] : [], now, now.view !== "uses" || "pin" in now);
  return card;
}

// The focus must not be left on something that has been hidden or removed.
function keepFocus(before, next) {
  const focused = document.activeElement;
  const lost = focused === document.body || !focused.checkVisibility({ visibilityProperty: true });
  if (lost && before !== document.body) next.focus();
}

const show = latestOnly(async (signal) => {
  const [now, seen, focused] = [state(), updates, document.activeElement];
  const search = JSON.stringify({ ...now, pick: undefined, pin: undefined, k: undefined });
  const fresh = search !== listed.search;
  const heading = () => $("list").querySelector("h2");
  showControls(now);
  if (fresh || seen !== listed.seen || now.k !== listed.k) {
    if (fresh) listed = {};
    const onWait = () => {
      showDetails({});
      keepFocus(focused, heading());
    };
    const { opens } = await showList(now, signal, { inPlace: !fresh, onWait });
    listed = { search, k: now.k, opens, seen };
  }
  const last = allCards().find((card) => card.ariaCurrent === "true");
  const card = showDetails(now);
  if (fresh && now.pick) card?.scrollIntoView({ block: "nearest" });
  if (fresh && !now.pick && $("inspector").contains(document.activeElement)) heading().focus();
  keepFocus(focused, now.pick ? $("verdict") : (last ?? heading()));
  if (seen !== updates) show();
});

function showLibrary() {
  const formats = library.formats.filter((suffix) => !suffix.endsWith(".gz"));
  const names = formats.map((suffix) => suffix.slice(1).toUpperCase());
  $("count").textContent = counted(library.parts, "part");
  $("formats").textContent = names.join(", ") + (library.photos ? ", or a photo" : "");
  $("files").accept = [...formats, ".gz", library.photos ? "image/*" : ""].join();
  offerLimits();
  updates++;
  // A list on its way is left to arrive, or a busy index would keep a slow one from ever showing.
  if ($("list").ariaBusy !== "true") show();
}

const ready = (action) => (value) => "parts" in library && action(value);
Object.assign($("to-find"), linkTo(NO_QUERY));
Object.assign($("to-duplicates"), linkTo({ ...NO_QUERY, view: "duplicates", pin: "" }));
address.addEventListener("change", ready(show));
narrow.addEventListener("change", ready(show));
onFiles(ready(takeFiles));
followLibrary(showLibrary);
