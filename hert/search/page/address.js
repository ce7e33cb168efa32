// The page's state is its address, so Back, reload and a link all bring a search back.
// docs/page.md lists the keys. An empty value means that the key is absent.

// A new search keeps the limits and the pinned part, and drops these.
export const NO_QUERY = {
  view: "",
  like: "",
  file: "",
  photo: "",
  words: "",
  text: "",
  page: "",
  k: "",
  pick: "",
};

export const address = new EventTarget(); // fires "change", and before that "leave" for a step in the history

export function state() {
  const parameters = new URLSearchParams(location.search);
  return {
    ...Object.fromEntries([...parameters].filter(([, value]) => value)),
    where: parameters.getAll("where"),
  };
}

// A list becomes a repeated parameter.
export function queryString(values) {
  const pairs = Object.entries(values).flatMap(([key, value]) => [value].flat().map((one) => [key, one]));
  return `?${new URLSearchParams(pairs.filter(([, value]) => value))}`;
}

function announce(steps) {
  if (steps) address.dispatchEvent(new Event("leave"));
  address.dispatchEvent(new Event("change"));
}

export function go(changes, { replace = false } = {}) {
  const next = new URL(queryString({ ...state(), ...changes }), location);
  const steps = !replace && next.search !== location.search;
  history[steps ? "pushState" : "replaceState"](null, "", next);
  announce(steps);
}

// The properties of a link that changes the state in place, but can be opened in a new tab too.
export function linkTo(changes, follow = () => go(changes)) {
  const href = () => queryString({ ...state(), ...changes });
  const renew = ({ currentTarget }) => (currentTarget.href = href());
  return {
    href: href(),
    onpointerdown: renew,
    onfocus: renew,
    onclick(event) {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      follow();
    },
  };
}

addEventListener("popstate", () => announce(true));
