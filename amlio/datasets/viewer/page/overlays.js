// Lays a sample's boxes and masks over the picture that they belong to.

import { ask, whyRefused } from "./api.js";
import { drawBoxes } from "./boxes.js";
import { element } from "./dom.js";
import { hasValue } from "./selection.js";

const MASK_PATTERNS = 4;

export const patternOf = (set) => `pattern-${set.style % MASK_PATTERNS}`;

// A crop has the `source` of the image that it was cut from, and so the same sets.
export function setsOver(selection, sample, figure) {
  const sourceOf = (column) => sample.figures.find((each) => each.column === column)?.source;
  return selection.overlays.filter((set) => sourceOf(set.image) === figure.source);
}

export async function addOverlays(picture, selection, sample, figure, size) {
  const sets = setsOver(selection, sample, figure).filter((set) => hasValue(sample, set.column));
  if (!sets.length) return;
  const notes = element("div", "notes");
  const noteOn = (set) => (text) => notes.append(ofSet(set, Object.assign(element("p", "", text), { title: text })));
  let view = figure.window;
  try {
    view ??= await ask(selection.cellAddress("api/window", sample, figure.column));
  } catch (error) {
    for (const set of sets) noteOn(set)(`${set.column} is not drawn: ${error.message}`);
    picture.append(notes);
    return;
  }
  for (const set of sets.filter(({ type }) => type === "mask")) {
    const src = selection.cellAddress("picture", sample, set.column, { side: size.side, over: figure.column });
    picture.append(ofSet(set, drawMask(src, set, noteOn(set))));
  }
  const allNames = []; // They go on top, or one set's lines would strike out another's names.
  for (const set of sets.filter(({ type }) => type === "boxes")) {
    const { outlines, names } = drawBoxes(sample, set, view, size.letters, noteOn(set));
    picture.append(ofSet(set, outlines));
    allNames.push(ofSet(set, names));
  }
  picture.append(...allNames, notes);
}

export function showOrHideSets(hidden) {
  for (const drawn of document.querySelectorAll("[data-set]")) {
    drawn.classList.toggle("off", hidden.includes(drawn.dataset.set));
  }
}

// Marks an element, so that its set's switch can find it.
function ofSet(set, drawn) {
  drawn.dataset.set = set.column;
  drawn.classList.toggle("off", set.isHidden);
  return drawn;
}

function drawMask(src, set, note) {
  const mask = Object.assign(element("img", `mask ${patternOf(set)}`), { alt: set.column, src });
  mask.addEventListener("error", async () => {
    if (!mask.src) return;
    mask.remove();
    note(`${set.column} is not drawn: ${(await whyRefused(src)) ?? "it did not load"}`);
  });
  return mask;
}
