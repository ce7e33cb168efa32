// The user's own files. Each is sent once, and then known by the server's token.

import { go, linkTo, NO_QUERY, state } from "./address.js";
import { idOf, OFFLINE, request } from "./api.js";
import { $, h, refill } from "./dom.js";
import { count, counted } from "./format.js";
import { library } from "./library.js";
import { badge, standing } from "./lists/cards.js";
import { warn } from "./notices.js";

const MOST_FILES = 100;
const PHOTO = /\.(jpe?g|png|webp|bmp|gif|tiff?|avif|heic)$/i;
const storage = navigator.cookieEnabled ? sessionStorage : null; // touching it throws where cookies are blocked

// The files of the latest drop, as { id, name, unit, token, standing, error }. They outlast a reload.
let batch = JSON.parse(storage?.getItem("uploads") ?? "[]");
// The files dropped since the page was loaded, by id, as { upload, bytes, sent, mayPass }.
const held = new Map();

const isMesh = ({ name }) => library.formats.some((suffix) => name.toLowerCase().endsWith(suffix));
const isUsable = (file) =>
  !file.name.startsWith(".") && (isMesh(file) || (library.photos && PHOTO.test(file.name)));
const heldAs = (token) => [...held.values()].findLast(({ upload }) => upload.token === token);

// The state that shows this file's results; or, until it has a token, its progress or its error.
export function stateOf({ id, name, token }) {
  if (!token) return { file: id };
  return PHOTO.test(name) ? { photo: token } : { like: idOf({ token }) };
}

// The bytes are copied, since the file may have moved by the time that they are needed again.
async function bytesOf(file) {
  if (file.size > library.upload_bytes)
    throw new Error(`it is over the upload limit of ${library.upload_bytes / 1e6} MB`);
  if (PHOTO.test(file.name) && !library.photos)
    throw new Error("this index was not built for search by photo");
  try {
    return new Blob([await file.arrayBuffer()]);
  } catch {
    throw new Error("the file cannot be opened");
  }
}

async function send(entry, file) {
  const { upload } = entry;
  try {
    const body = (entry.bytes ??= await bytesOf(file));
    const [route, unit] = PHOTO.test(upload.name) ? ["photo"] : ["search", upload.unit];
    const response = await request(route, { name: upload.name, unit, k: 1 }, { method: "POST", body });
    const answer = await response.json();
    Object.assign(upload, {
      token: answer.token,
      standing: unit && standing(answer.results[0]),
      error: null,
    });
  } catch (error) {
    Object.assign(upload, { token: null, error: error.message });
    entry.mayPass = error.message === OFFLINE || error.status === 503;
  }
  storage?.setItem("uploads", JSON.stringify(batch.filter(({ token, error }) => token || error)));
  showUploads(state());
}

export function takeFiles(files) {
  // A lone file is sent whatever it is, since the server says best what is wrong with it.
  const usable = files.length === 1 ? files : files.filter(isUsable);
  if (!usable.length)
    return warn(`Nothing there can be searched with. Names must end in ${library.formats.join(", ")}.`);
  const chosen = usable
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }))
    .slice(0, MOST_FILES);
  const mine = (batch = chosen.map(({ name }, at) => ({
    id: `${Date.now()}-${at}`,
    name,
    unit: library.unit,
  })));
  let sent = Promise.resolve();
  for (const [at, upload] of mine.entries()) {
    const entry = { upload };
    // One at a time, so that the page's other requests get their turn. A new drop ends the queue.
    entry.sent = sent = sent.then(() => batch === mine && send(entry, chosen[at]));
    held.set(upload.id, entry);
  }
  go({ ...NO_QUERY, view: state().view === "uses" ? "uses" : "", file: mine[0].id });
  const others = files.filter((file) => !usable.includes(file)).map(({ name }) => name);
  const examples = others.slice(0, 3).join(", ") + (others.length > 3 ? ", …" : "");
  const remarks = [
    others.length && `Left out ${counted(others.length, "file")} of another kind: ${examples}.`,
    usable.length > MOST_FILES &&
      `Only the first ${MOST_FILES} of ${count(usable.length)} files are looked up.`,
  ];
  warn(remarks.filter(Boolean).join(" "));
}

export const uploadOf = (id) => held.get(id)?.upload ?? batch.find((upload) => upload.id === id);

// Waits until the upload has a token or an error. One that the server was away or too busy for is sent again.
export function arrival(id) {
  const entry = held.get(id);
  if (entry?.mayPass) Object.assign(entry, { mayPass: false, sent: send(entry) });
  return entry?.sent;
}

export const unitOf = (token) => heldAs(token)?.upload.unit;

// Sends a file again: in another unit, or since the server has forgotten it. False if its bytes are gone.
export function sendAgain(token, unit = unitOf(token)) {
  const entry = heldAs(token);
  if (!entry) return false;
  Object.assign(entry.upload, { unit, token: null });
  entry.sent = send(entry);
  go({ like: "", photo: "", file: entry.upload.id }, { replace: true });
  return true;
}

export function showUploads(now) {
  const isShown = (upload) =>
    now.file === upload.id || Object.entries(stateOf(upload)).every(([key, value]) => now[key] === value);
  const link = (upload) => {
    const mark = upload.error ? "failed" : upload.token ? upload.standing : "waiting";
    const properties = {
      ...linkTo({ ...NO_QUERY, ...stateOf(upload) }),
      key: upload.id,
      ariaCurrent: isShown(upload),
    };
    return h("a", properties, h("span", { title: upload.name }, upload.name), badge(mark));
  };
  $("uploads").hidden = batch.length < 2 || !batch.some(isShown);
  refill($("uploads"), batch.map(link), () => $("choose-files"));
}
