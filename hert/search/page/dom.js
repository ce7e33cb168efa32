// Making and replacing elements. Text is only ever appended as text, so a name cannot become markup.

export const $ = (id) => document.getElementById(id);

// The same width as in the style sheets: below it, the details cover the list.
export const narrow = matchMedia("(max-width: 859px)");

// h("a.card", { href }, ...children). Children that are false, null or "" are left out.
export function h(tagAndClasses, properties, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(Object.assign(element, properties), children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

// Like fill, but the focus goes on to the new element with the same `key`, or else to `fallback()`.
export function refill(element, children, fallback) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  fill(element, children);
  if (!focused) return;
  const heir = focused.key && [...element.querySelectorAll("*")].find(({ key }) => key === focused.key);
  (heir || fallback()).focus({ preventScroll: true });
}

// Each call abandons the one before, so that a slow answer never replaces a later one.
export function latestOnly(work) {
  let running;
  return async (...values) => {
    running?.abort();
    const { signal } = (running = new AbortController());
    try {
      await work(signal, ...values);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  };
}

// The number in a text field, "" for none, or null after telling the user what is wrong with it.
// A number field would not do: it reads "1,5" as 15 in English browsers.
export function readNumber(input) {
  const text = input.value.trim();
  const number = Number(text.replace(",", "."));
  const sound = number >= 0 && number < Infinity && !/^[1-9]\d{0,2},\d{3}$/.test(text);
  input.setCustomValidity(sound ? "" : "Write a number from 0, such as 12.5 or 1500.");
  return input.reportValidity() ? text && String(number) : null;
}
