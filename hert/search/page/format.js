// Numbers and names as they are shown.

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

// Thousands are parted by a thin space, since many readers would take a comma for a decimal one.
export function figure(number, digits = 4) {
  const rounding = { maximumSignificantDigits: number < 1000 ? digits : 4, useGrouping: "min2" };
  return number.toLocaleString("en", rounding).replaceAll(",", "\u202f");
}

export const measure = (number, unit, digits) => (number == null ? "" : `${figure(number, digits)} ${unit}`);
export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/[^.?!]$/, "$&.");

export const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);
export const folderName = (path) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));

// A body is called by its product name, and lies "in" its file.
export const partName = ({ path, body, name }) => (body ? name || `Body ${body}` : fileName(path));
export const partPlace = ({ path, body }) => (body ? path : folderName(path));

// Lets a long name break at its joints, and not in the middle of a word.
export const breakable = (name) =>
  name.split(/(?<=_)|(?=\.\w+$)/).map((piece) => [piece, document.createElement("wbr")]);

export function size(sides, digits) {
  // A flat part's thickness is rounding noise.
  return sides
    ? `${sides.map((side) => figure(side > sides[0] * 1e-5 ? side : 0, digits)).join(" × ")} mm`
    : "";
}
