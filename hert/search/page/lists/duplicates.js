// Groups of duplicates, their options and their export.

import { go, state } from "../address.js";
import { download, get, idOf } from "../api.js";
import { $, h, readNumber } from "../dom.js";
import { count, counted } from "../format.js";
import { warn } from "../notices.js";
import { badge, card, cards } from "./cards.js";
import { heading, pageOf, pager, remark } from "./pieces.js";

const PER_PAGE = 20;
const MOST_MEMBERS = 200; // a group's further parts are only in the export
const WAIT_SECONDS = 5;
const bar = $("duplicates-bar");

const optionsOf = ({ scaled, mirrored, tolerance }) => ({ scaled, mirrored, tolerance });

// The server relates each part to the group's first, so that one is shown beside the others.
function group({ parts }, number) {
  const member = (part, at) =>
    card(part, {
      marks: at ? badge(part.relation) : h("span.badge", {}, "Reference"),
      pair: [parts[0], parts[at || 1]].map(idOf),
    });
  const hidden = parts.length - MOST_MEMBERS;
  return h(
    "div.group",
    {},
    h("h3", {}, `Group ${count(number)} · `, h("span.muted", {}, counted(parts.length, "part"))),
    cards(parts.slice(0, MOST_MEMBERS).map(member)),
    hidden > 0 && h("p.summary", {}, `The export lists ${count(hidden)} more.`),
  );
}

export async function duplicates(now, signal) {
  const offset = (pageOf(now) - 1) * PER_PAGE;
  const asked = { ...optionsOf(now), offset, limit: PER_PAGE, wait: WAIT_SECONDS };
  let answer;
  do answer = await get("duplicates", { ...asked, state: answer?.state }, signal);
  while (answer.pending);
  const title = `${counted(answer.total, "group")} of duplicates`;
  return {
    title,
    opens: true,
    content: [
      h("div.head", {}, heading(title)),
      answer.total
        ? h(
            "p.summary",
            {},
            "Each part says how it is related to its group’s reference. Choose one to see both.",
          )
        : remark("plain", "No two parts are the same."),
      h(
        "div.groups",
        {},
        answer.groups.map((one, at) => group(one, offset + at + 1)),
      ),
      pager(now, PER_PAGE, answer.total),
    ],
  };
}

export function showDuplicateOptions(now) {
  bar.scaled.checked = Boolean(now.scaled);
  bar.mirrored.checked = Boolean(now.mirrored);
  if (document.activeElement !== bar.tolerance) bar.tolerance.value = now.tolerance ?? "";
}

bar.addEventListener("submit", (event) => event.preventDefault());
bar.addEventListener("change", ({ target }) => {
  const value = target === bar.tolerance ? readNumber(target) : target.checked;
  if (value !== null) go({ [target.name]: value, page: "", pick: "" });
});
$("export").addEventListener("click", () =>
  download("duplicates.csv", optionsOf(state()), "duplicates.csv").catch(({ message }) => warn(message)),
);
