// Messages. They stand outside the scrolling panes, so they are always in view.

import { address } from "./address.js";
import { $, fill, h } from "./dom.js";

let fading;

// Stays until it is dismissed, or the next search starts.
export function warn(text) {
  const before = document.activeElement;
  const dismiss = () => {
    warn("");
    before.focus();
  };
  fill(
    $("notice"),
    text && h("p.notice.bad", {}, h("span", {}, text), h("button", { onclick: dismiss }, "Dismiss")),
  );
}

export function toast(text) {
  $("toast").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => ($("toast").textContent = ""), 4000);
}

// For screen readers alone.
export const speak = (text) => ($("spoken").textContent = text);

address.addEventListener("leave", () => warn(""));
