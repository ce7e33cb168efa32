// Requests to the server; docs/api.md describes the routes.

import { queryString } from "./address.js";

export const OFFLINE =
  "The server does not answer. Once “hert serve” runs again, this page goes on by itself.";

export const url = (route, parameters = {}) => `api/${route}${queryString(parameters)}`;

// A failure is an Error in plain words, with the answer's `status` if there was an answer.
export async function request(route, parameters, options) {
  const response = await fetch(url(route, parameters), options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(OFFLINE);
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? `The server answered ${response.status}.`), {
    status: response.status,
  });
}

export const get = async (route, parameters, signal) => (await request(route, parameters, { signal })).json();

// Fetched first, so that a refusal becomes a message and not a broken download.
export async function download(route, parameters, name) {
  const href = URL.createObjectURL(await (await request(route, parameters)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(URL.revokeObjectURL, 60_000, href);
}

// One text names any part in the address: "PATH", "/BODY/PATH" or "/upload/TOKEN". No path starts with "/".
export function idOf({ path, body, token }) {
  if (token) return `/upload/${token}`;
  return body ? `/${body}/${path}` : path;
}

// The parameters that name this part to the server.
export function named(id, prefix = "") {
  const [, kind, rest] = id.match(/^\/(\w+)\/(.*)$/s) ?? [id, "", id];
  return kind === "upload"
    ? { [`${prefix}token`]: rest }
    : { [`${prefix}path`]: rest, [`${prefix}body`]: kind };
}
