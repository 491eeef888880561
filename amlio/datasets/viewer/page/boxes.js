// Draws one column's boxes, each in its class's colour.

import { shape } from "./dom.js";
import { hasValue } from "./selection.js";

const DASHES = ["none", "7 4", "2 3", "12 3 2 3", "16 6", "2 8"];
const UNLABELLED = "#ffd400";

export const dashesOf = (set) => DASHES[set.style % DASHES.length];

// Gives the `outlines` and their `names` as two layers. `view` tells which pixels of the image the
// picture shows. `note(text)` explains what is amiss.
export function drawBoxes(sample, set, view, letters, note) {
  const boxes = sample.values[set.column], labels = labelsOf(sample, set, note);
  const width = view.columns[2], height = view.rows[2], size = Math.max(width, height) / letters;
  checkUnits(boxes, set, view, note);
  const outlines = [], names = [];
  for (const [place, [left, top, across, down]] of boxes.entries()) {
    const [x, w] = inPicture(left, across, view.columns), [y, h] = inPicture(top, down, view.rows);
    if (x >= width || y >= height || x + w < 0 || y + h < 0) continue;
    const label = labels[place] ?? null;
    const stroke = label === null ? UNLABELLED : `#${sample.colours[label]}`;
    // A rectangle with no width or height would not be drawn at all.
    const sizes = { width: w || size / 20, height: h || size / 20 };
    outlines.push(shape("rect", { x, y, ...sizes, stroke, "stroke-dasharray": dashesOf(set) }));
    if (label === null) continue;
    // Each set has its own place for names, since its boxes often lie on those of another.
    const baseline = [y - size / 4, y + h + size, y + size, y + h - size / 4][set.style % 4];
    const at = {
      x: Math.max(Math.min(x, width - label.length * size * 0.7), 0) + size / 8,
      y: Math.max(Math.min(baseline, height - size / 4), size),
    };
    names.push(shape("text", { ...at, stroke, "stroke-width": size / 4, "font-size": size }, label));
  }
  // The inner element clips what sticks out of the picture.
  const layer = (className, shapes) =>
    shape("svg", { class: className, viewBox: `0 0 ${width} ${height}` }, shape("svg", { width, height }, ...shapes));
  return { outlines: layer("boxes", outlines), names: layer("names", names) };
}

// No labels are better than wrong ones.
function labelsOf(sample, set, note) {
  if (!hasValue(sample, set.labels)) return [];
  const labels = sample.values[set.labels], boxes = sample.values[set.column];
  if (labels.length === boxes.length) return labels;
  note(`${set.column} is drawn without names: it has ${boxes.length}, and ${set.labels} has ${labels.length}`);
  return [];
}

function checkUnits(boxes, set, { width, height }, note) {
  const outside = boxes.filter(([x, y, w, h]) => x >= width || y >= height || x + w < 0 || y + h < 0);
  if (outside.length) note(`${set.column}: ${outside.length} of ${boxes.length} outside the image`);
  const numbers = boxes.flat();
  if (numbers.every((each) => each <= 1) && !numbers.every(Number.isInteger)) {
    note(`${set.column} holds fractions, but boxes are in pixels`);
  }
}

// A stretch of the image as [start, length] in the picture, which may be cut, thinned or flipped.
function inPicture(start, length, [first, step]) {
  const offset = step > 0 ? start - first : first + 1 - (start + length);
  return [offset / Math.abs(step), length / Math.abs(step)];
}
