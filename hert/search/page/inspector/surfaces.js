// Surfaces from the server, as { corners, marks, millimetres, triangles }; docs/api.md has the formats.
// `millimetres` is the length of one unit, and `triangles` the count before any simplifying.

import { named, request } from "../api.js";

export const pairOf = ([a, b], tolerance) => ({ ...named(a), ...named(b, "other_"), tolerance });

const numbers = (response, header) => response.headers.get(header)?.split(/[ ,]+/).map(Number) ?? [];

export async function surfaceOf(id, signal) {
  const response = await request("triangles", named(id), { signal });
  return {
    corners: new Float32Array(await response.arrayBuffer()),
    millimetres: numbers(response, "Hert-Millimetres")[0],
    triangles: numbers(response, "Hert-Triangles")[0],
  };
}

// Also gives the comparison's regions, moved into the surfaces' frame.
export async function markedSurfaces(pair, comparison, signal) {
  const response = await request("compare/triangles", pair, { signal });
  const bytes = await response.arrayBuffer();
  const [a, b] = new Uint32Array(bytes, 0, 2);
  const [corners, marks] = [new Float32Array(bytes, 8, 9 * (a + b)), new Uint8Array(bytes, 8 + 36 * (a + b))];
  const [[millimetres], frame] = [numbers(response, "Hert-Millimetres"), numbers(response, "Hert-Frame")];
  const moved = (point) =>
    [0, 4, 8].map((row) => [...point, 1].reduce((sum, x, at) => sum + x * frame[row + at], 0));
  const surface = (from, to, pane, scale) => ({
    corners: corners.subarray(9 * from, 9 * to),
    marks: marks.subarray(from, to),
    millimetres: millimetres * scale,
    triangles: numbers(response, "Hert-Triangles")[pane],
  });
  return {
    surfaces: [surface(0, a, 0, 1), surface(a, a + b, 1, comparison.scale)],
    regions: comparison.regions.map(({ kind, centre, size }) => ({
      kind,
      point: moved(centre),
      width: Math.max(...size) / millimetres,
    })),
  };
}
