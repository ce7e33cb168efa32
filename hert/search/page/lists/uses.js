// The files that hold a part.

import { get, named } from "../api.js";
import { h } from "../dom.js";
import { count, counted } from "../format.js";
import { card, cards } from "./cards.js";
import { pageOf, pager, queryHead, queryName, remark } from "./pieces.js";

const PER_PAGE = 60;

export async function uses(now, signal) {
  const query = await get("where-used", named(now.like), signal);
  const { results } = query;
  const times = results.reduce((sum, use) => sum + use.count, 0);
  const shown = results.slice((pageOf(now) - 1) * PER_PAGE, pageOf(now) * PER_PAGE);
  const holder = ({ path, count: held }) =>
    card({ path }, { marks: h("span.badge.identical", {}, `${count(held)} ×`) });
  return {
    title: `Where ${queryName(query)} is used`,
    opens: true,
    content: [
      queryHead(query, now),
      results.length
        ? h("p.summary", {}, `Found ${counted(times, "time")} in ${counted(results.length, "file")}.`)
        : remark("plain", "No file of the index holds this part."),
      cards(shown.map(holder)),
      pager(now, PER_PAGE, results.length),
    ],
  };
}
