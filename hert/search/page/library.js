// What the index holds, kept current while the page is open.

import { get, OFFLINE } from "./api.js";
import { $, fill, h } from "./dom.js";

const POLL_MS = 2000;

export const library = {}; // the answer of /api/index

// Calls `changed` at first, after each update of the index, and when a stopped server is back.
export async function followLibrary(changed) {
  let offline = false;
  for (;;) {
    const about = await get("index").catch(() => null);
    if (offline !== !about) fill($("offline"), !about && h("p.notice.bad", {}, OFFLINE));
    if (about && (offline || JSON.stringify(about) !== JSON.stringify(library))) {
      Object.assign(library, about);
      changed();
    }
    offline = !about;
    do await new Promise((wake) => setTimeout(wake, POLL_MS));
    while (document.hidden);
  }
}
