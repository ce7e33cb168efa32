// What can be done with a part: go on from it, or take it away.

import { go, linkTo, NO_QUERY } from "../address.js";
import { download } from "../api.js";
import { h } from "../dom.js";
import { fileName } from "../format.js";
import { library } from "../library.js";
import { toast, warn } from "../notices.js";

function fullPath(path) {
  if (!library.folder) return path;
  const separator = library.folder.startsWith("/") ? "/" : "\\"; // the server may run on Windows
  return [library.folder.replace(/[\\/]$/, ""), ...path.split("/")].join(separator);
}

// Browsers offer navigator.clipboard only on localhost and over HTTPS. This way works on a plain LAN too.
function copy(text) {
  const give = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", give);
  const done = document.execCommand("copy");
  removeEventListener("copy", give);
  if (done) toast(`Copied ${text}`);
  else warn(`The browser refused to copy. The path is ${text}`);
}

export function actions(id, { part }, name, side) {
  const action = (tag, label, properties) =>
    h(tag, { ...properties, key: side + label, ariaLabel: `${label}: ${name}` }, label);
  const save = () =>
    download("file", { path: part.path }, fileName(part.path)).catch(({ message }) =>
      warn(`No download: ${message}`),
    );
  const pin = () => {
    go({ pin: id });
    toast(`${name} is pinned as A. Choose any part to compare with it.`);
  };
  return h(
    "div",
    {},
    action("a.button", "Find similar", linkTo({ ...NO_QUERY, pin: "", like: id })),
    action("a.button", "Where used", linkTo({ ...NO_QUERY, pin: "", view: "uses", like: id })),
    action("button", "Pin to compare", { onclick: pin }),
    part && action("button", "Copy path", { onclick: () => copy(fullPath(part.path)) }),
    part && action("button", "Download", { onclick: save }),
  );
}
