// The right pane: one part, or two side by side with their differences.

import { go } from "../address.js";
import { get, named } from "../api.js";
import { $, fill, h, latestOnly, narrow, refill } from "../dom.js";
import { breakable, partPlace, sentence } from "../format.js";
import { library } from "../library.js";
import { place } from "../lists/cards.js";
import { queryName } from "../lists/pieces.js";
import { actions } from "./actions.js";
import { bodies, differences, facts, verdict } from "./figures.js";
import { loadViewer, showPictures, showSurfaces } from "./stage.js";
import { markedSurfaces, pairOf, surfaceOf } from "./surfaces.js";

const NO_WEBGL = "No 3D view: this browser has no WebGL 2.";
// What was last asked for, and what stands finished in the pane. They keep a change elsewhere on the page
// or in the index from resetting the user's view.
let asked, finished;

const put = (id, ...content) => refill($(id), content, () => $("verdict"));

const kindOf = ({ part, bodies: held }) =>
  part?.body ? "A body of a file" : held.length ? "A file of several bodies" : "Part";

function nameOf(query, side) {
  const name = h("h3", {}, side && h("span.side", {}, side), breakable(queryName(query)));
  return h("div", {}, name, place(query.part ? partPlace(query.part) : "Your file"));
}

// Gives the comparison, or null if there is none.
async function compare(pair, signal) {
  fill($("verdict"), h("span.working", {}, "Comparing…"));
  try {
    const comparison = await get("compare", pair, signal);
    fill($("verdict"), verdict(comparison));
    return comparison;
  } catch ({ message }) {
    signal.throwIfAborted();
    fill($("verdict"), `Not compared: ${message}`);
    return null;
  }
}

async function show(signal, ids, compared, tolerance) {
  const queries = await Promise.all(ids.map((id) => get("query", named(id), signal)));
  const content = JSON.stringify([queries, compared, tolerance]);
  if (content === finished) return;
  finished = null;
  const names = queries.map(queryName);
  const sides = ids.length > 1 ? ["A", "B"] : [""];
  const known = [facts(queries), queries.map(bodies)];
  fill($("verdict"), ids.length > 1 ? "Side by side" : kindOf(queries[0]));
  fill(
    $("names"),
    queries.map((query, at) => nameOf(query, sides[at])),
  );
  put(
    "actions",
    queries.map((query, at) => actions(ids[at], query, names[at], at)),
  );
  put("figures", known);

  const pair = compared && ids.length > 1 && pairOf(ids, tolerance);
  showPictures(ids, "", Boolean(pair));
  try {
    const [viewer, comparison] = await Promise.all([loadViewer(), pair && compare(pair, signal)]);
    signal.throwIfAborted();
    if (comparison) $("figures").prepend(...differences(comparison, viewer).filter(Boolean));
    if (!viewer) return showPictures(ids, NO_WEBGL);
    const scene = comparison
      ? { ...(await markedSurfaces(pair, comparison, signal)), aligned: true }
      : { surfaces: await Promise.all(ids.map((id) => surfaceOf(id, signal))) };
    showSurfaces({ ...scene, names });
    finished = content;
  } catch ({ message }) {
    signal.throwIfAborted();
    asked = null;
    showPictures(ids, sentence(`No 3D view: ${message}`));
  }
}

const update = latestOnly(async (signal, ids, ...rest) => {
  $("details").ariaBusy = true;
  try {
    if (ids.length) await show(signal, ids, ...rest);
  } catch ({ message }) {
    signal.throwIfAborted();
    asked = finished = null;
    fill($("verdict"), sentence(message));
    for (const id of ["names", "actions", "figures"]) put(id);
    showPictures([], "");
  }
  $("details").ariaBusy = false;
});

// Shows the parts with these ids, of which there are at most two.
export function inspect(ids, now, compared) {
  $("welcome").hidden = ids.length > 0;
  $("details").hidden = !ids.length;
  $("unpin").hidden = !now.pin;
  const tolerance = now.view === "duplicates" && now.tolerance;
  const wanted = JSON.stringify([ids, compared, tolerance, library.state]);
  if (wanted === asked) return;
  asked = wanted;
  update(ids, compared, tolerance);
}

const close = () => go({ pick: "" }, { replace: true });
$("close").addEventListener("click", close);
$("inspector").addEventListener("keydown", ({ key }) => key === "Escape" && narrow.matches && close());
$("unpin").addEventListener("click", () => go({ pin: "" }));
