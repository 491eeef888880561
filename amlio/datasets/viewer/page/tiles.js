// Draws one sample in the grid.

import { ask } from "./api.js";
import { button, element } from "./dom.js";
import { TILE, comparedFigures, drawFigure } from "./figures.js";
import { changedColumns, hasValue } from "./selection.js";
import { isolated, joined, preview, valueText } from "./text.js";

const PREVIEWED_CHARACTERS = 300;
const BRIEF_TYPES = ["label", "labels", "int", "float", "bool", "text"];

export function fillTile(tile, selection, sample, onOpen) {
  const figures = comparedFigures(selection, sample);
  const stage = element("div", "stage", ...stageOf(selection, sample, figures));
  stage.addEventListener("click", ({ target }) => target.closest("audio, video, a") || onOpen());
  const lines = [title(selection, sample), name(selection, sample)];
  const caption = button("caption", onOpen, ...lines.map((line) => element("div", "", line)));
  caption.title = lines.map((line) => line.textContent).join("\n");
  tile.append(stage, caption);
  if (sample.status) tile.append(element("span", `status ${sample.status}`, sample.status));
  const others = figures.filter(({ now }) => now && now.type !== "mask").length - 1;
  if (others > 0) tile.append(element("span", "others", `+${others}`));
}

function stageOf(selection, sample, figures) {
  const changed = figures.find(({ hasChanged }) => hasChanged);
  if (changed) {
    const half = (word, side, figure) =>
      element("div", "half", drawFigure(selection, side, figure, TILE), element("span", "when", word));
    return [half("before", sample.old, changed.before), half("after", sample, changed.now)];
  }
  return [figures.length ? drawFigure(selection, sample, figures[0].now, TILE) : words(selection, sample)];
}

function title(selection, sample) {
  const changes = changedColumns(sample).map((name) => change(selection, sample, name));
  if (changes.length) return joined(changes, ", ");
  const columns = selection.columns.filter(({ type }) => type === "label" || type === "labels");
  const parts = columns.filter(({ name }) => hasValue(sample, name)).map(({ name }) => {
    const classes = joined([...new Set([sample.values[name]].flat())].map(isolated), ", ");
    // With several such columns, a bare name could be the truth or a prediction.
    return columns.length > 1 ? joined([element("bdi", "column", name), classes], ": ") : classes;
  });
  return joined(parts.length ? parts : ["\u00a0"], " · ");
}

function change(selection, sample, name) {
  const column = selection.columns.find((each) => each.name === name);
  if (!BRIEF_TYPES.includes(column?.type)) return isolated(name);
  return joined([preview(sample.old, column), preview(sample, column)], " → ");
}

function name(selection, sample) {
  const columns = ["id", "path"].flatMap((wanted) => selection.columns.filter(({ name }) => name === wanted));
  return joined(columns.filter(({ name }) => hasValue(sample, name)).map((each) => preview(sample, each)), " · ");
}

function words(selection, sample) {
  const columns = selection.columns.filter(({ name }) => name !== "id" && name !== "path");
  const lines = columns.map((column) => {
    const value = preview(sample, column);
    if (column.type === "file" && sample.values[column.name]?.bytes) previewFile(value, selection, sample, column);
    return element("div", "line", element("bdi", "column", column.name), ": ", value);
  });
  return element("div", columns.length > 2 ? "words brief" : "words", ...lines);
}

// Only the start of a packed file is fetched. If it is no text, its size stays.
async function previewFile(value, selection, sample, column) {
  const address = selection.cellAddress("api/contents", sample, column.name, { start: 0, most: PREVIEWED_CHARACTERS });
  try {
    const { text, more, note } = await ask(address);
    if (!note) value.replaceWith(valueText(more ? `${text}…` : text, column));
  } catch (error) {
    value.replaceWith(element("span", "failed", error.message));
  }
}
