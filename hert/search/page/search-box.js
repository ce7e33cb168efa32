// The box that searches by name, as one types, or by a description, on Enter.

import { go, NO_QUERY, state } from "./address.js";
import { $ } from "./dom.js";
import { library } from "./library.js";

const PAUSE_MS = 200;
const HINTS = { text: "Find by name: angle bracket", words: "Describe a shape, then Enter" };
const { by, text } = $("search").elements;
let typing = null;

function search() {
  clearTimeout(typing);
  typing = null;
  // One step of Back undoes a whole name, not a letter of it.
  go({ ...NO_QUERY, [by.value]: text.value.trim() }, { replace: by.value === "text" && "text" in state() });
}

export function showSearchBox(now) {
  by.hidden = !library.words;
  if (now.words || now.text) by.value = now.words ? "words" : "text";
  const wanted = now.words ?? now.text ?? "";
  const unsent = typing || (by.value === "words" && document.activeElement === text);
  if (!unsent && text.value.trim() !== wanted) text.value = wanted;
  text.placeholder = HINTS[by.value];
}

$("search").addEventListener("submit", (event) => {
  event.preventDefault();
  search();
});
by.addEventListener("change", () => {
  text.placeholder = HINTS[by.value];
  if (text.value.trim()) search();
});
text.addEventListener("input", () => {
  clearTimeout(typing);
  if (by.value === "text") typing = setTimeout(search, PAUSE_MS);
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select") || !text.offsetParent) return;
  event.preventDefault();
  text.select();
  text.focus();
});
