// Names from the index and from users' files reach the page through textContent alone.

import { createViewer } from "./viewer.js";

const RESULTS = 24, PAGE = 60;
const $ = (id) => document.getElementById(id);
const url = (route, parameters) => `api/${route}?${new URLSearchParams(parameters)}`;
const baseName = (path) => path.split("/").pop();
const showTriangles = createViewer($("viewer"));

let query = null; // a File, the path of a part, or null while all parts are listed

function formatSize(size) {
  const side = (length) => (length > size[0] * 1e-5 ? Number(length.toPrecision(3)) : 0);
  return size ? `${size.map(side).join(" × ")} mm` : "";
}

async function ask(address, options) {
  const response = await fetch(address, options);
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(error);
}

// Each call abandons the one before, so that a slow answer never replaces a later one.
function latestOnly(work, fail) {
  let running;
  return async (...values) => {
    running?.abort();
    const { signal } = (running = new AbortController());
    try {
      await work(signal, ...values);
    } catch (error) {
      if (!signal.aborted) fail(error);
    }
  };
}

function say(text, state = "") {
  $("message").textContent = text;
  $("message").className = state;
  document.body.classList.toggle("busy", state === "busy");
}

function card(part) {
  const item = $("card").content.cloneNode(true);
  const button = item.querySelector("button"), badge = item.querySelector(".badge");
  button.title = part.path;
  item.querySelector("img").src = url("thumbnail", { path: part.path });
  item.querySelector(".name").textContent = baseName(part.path);
  item.querySelector(".size").textContent = formatSize(part.size);
  badge.textContent = part.copy ? "same shape" : (part.score?.toFixed(2) ?? "");
  badge.classList.toggle("copy", Boolean(part.copy));
  button.addEventListener("click", () => {
    if (query === null) start(part.path);
    choose(part);
  });
  return item;
}

const choose = latestOnly(
  async (signal, part) => {
    for (const button of $("cards").querySelectorAll("button")) button.ariaCurrent = button.title === part.path;
    $("chosen").hidden = false;
    $("viewer").hidden = true;
    $("still").src = url("thumbnail", { path: part.path });
    $("chosen-name").textContent = part.path;
    const alone = part.share < 1 ? "; shown without the specks, ground or other copies in its file" : "";
    $("chosen-facts").textContent = formatSize(part.size) + alone;
    $("similar").onclick = () => start(part.path);
    $("hint").textContent = "Loading the 3D view…";
    if (!showTriangles) throw new Error("this browser has no WebGL 2");
    const response = await ask(url("triangles", { path: part.path }), { signal });
    const corners = new Float32Array(await response.arrayBuffer());
    $("viewer").hidden = false;
    showTriangles(corners);
    $("hint").textContent = "Drag to turn, scroll to zoom";
  },
  (error) => ($("hint").textContent = `No 3D view: ${error.message}`),
);

async function listParts(signal, offset) {
  const response = await ask(url("parts", { text: $("filter").value, offset, limit: PAGE }), { signal });
  const { total, parts } = await response.json();
  if (!offset) $("cards").replaceChildren();
  $("cards").append(...parts.map(card));
  $("more").hidden = offset + parts.length >= total;
  say(total ? "" : "No part has this in its name.");
}

async function listNearest(signal) {
  const limits = Object.fromEntries([...new FormData($("limits"))].filter(([, value]) => value));
  const uploaded = query instanceof File;
  if (uploaded && query.size > about.upload_bytes) {
    throw new Error(`over the upload limit of ${about.upload_bytes / 1e6} MB`);
  }
  say(`Searching with ${query.name ?? query}…`, "busy");
  const response = await (uploaded
    ? ask(url("search", { name: query.name, k: RESULTS, ...limits }), { method: "POST", body: query, signal })
    : ask(url("similar", { path: query, k: RESULTS, ...limits }), { signal }));
  const answer = await response.json();
  $("query-picture").src = answer.thumbnail;
  $("query-name").textContent = answer.query;
  $("query-size").textContent = formatSize(answer.size);
  $("cards").replaceChildren(...answer.results.map(card));
  $("more").hidden = true;
  document.querySelector("main").scrollTop = 0;
  say(answer.results.length ? "" : "No other part meets the limits.");
  if (uploaded && answer.results.length) choose(answer.results[0]);
}

const refresh = latestOnly(
  async (signal, offset = 0) => {
    await (query === null ? listParts(signal, offset) : listNearest(signal));
    $("query").hidden = query === null;
    $("filter").hidden = query !== null;
  },
  async (error) => {
    const failed = query;
    if (failed !== null) await start(null); // no older results stay beside the message
    say(failed === null ? error.message : `${failed.name ?? failed}: ${error.message}`, "error");
  },
);

function start(next) {
  query = next;
  return refresh();
}

const about = await (await ask("api/index")).json();
$("count").textContent = `${about.parts.toLocaleString("en")} parts`;
$("formats").textContent = about.formats.map((suffix) => suffix.slice(1).toUpperCase()).join(", ");
$("file").accept = about.formats.join();
$("limits").unit.value = about.unit;
for (const name of about.classes) $("limits").coarse.add(new Option(name, name));

$("file").addEventListener("change", ({ target }) => {
  if (target.files.length) start(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
});
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop" && event.dataTransfer.files.length) start(event.dataTransfer.files[0]);
  });
}
$("limits").addEventListener("change", () => query !== null && refresh());
$("filter").addEventListener("input", () => start(null));
$("back").addEventListener("click", () => start(null));
$("more").addEventListener("click", () => refresh($("cards").children.length));
start(null);
