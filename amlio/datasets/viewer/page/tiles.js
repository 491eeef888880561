// Draws one sample in the grid.

import { ask } from "./api.js";
import { button, element } from "./dom.js";
import { TILE, comparedFigures, drawFigure } from "./figures.js";
import { changedColumns, comparedColumns, hasValue } from "./selection.js";
import { isolated, joined, preview, valueText } from "./text.js";

const PREVIEWED_CHARACTERS = 300;
const BRIEF_TYPES = ["label", "labels", "int", "float", "bool", "text"];

export function fillTile(tile, selection, sample, onOpen) {
  const figures = comparedFigures(selection, sample);
  const stage = element("div", "stage", ...stageOf(selection, sample, figures));
  stage.addEventListener("click", ({ target }) => target.closest("audio, video, a") || onOpen());
  const lines = [...titles(selection, sample), name(selection, sample)];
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

// One line, or two, so that a truth and a prediction can be read together.
function titles(selection, sample) {
  const changes = changedColumns(sample).map((name) => change(selection, sample, name));
  if (changes.length) return [joined(changes, ", ")];
  const columns = selection.columns.filter(hasClasses);
  if (!columns.length) return [element("span", "", "\u00a0")];
  const classesIn = (column) => brief(sample, column, { withRepeats: false });
  if (columns.length === 1) return [classesIn(columns[0])];
  const [first, ...others] = columns.map((column) => named(column, classesIn(column)));
  return [first, joined(others, " · ")];
}

function change(selection, sample, name) {
  const column = selection.columns.find((each) => each.name === name);
  if (!comparedColumns(sample).includes(name) || !BRIEF_TYPES.includes(column.type)) return isolated(name);
  const arrow = joined([sample.old, sample].map((side) => brief(side, column, { withRepeats: true })), " → ");
  const isOnlyLabel = hasClasses(column) && selection.columns.filter(hasClasses).length === 1;
  return isOnlyLabel ? arrow : named(column, arrow);
}

// A list of labels reads better without its brackets and quotes.
function brief(sample, column, { withRepeats }) {
  const value = sample.values[column.name];
  if (column.type !== "labels" || !value?.length) return preview(sample, column);
  return joined((withRepeats ? value : [...new Set(value)]).map(isolated), ", ");
}

const hasClasses = ({ type }) => type === "label" || type === "labels";

const named = (column, value) => joined([element("bdi", "column", column.name), value], ": ");

function name(selection, sample) {
  const columns = ["id", "path"].flatMap((wanted) => selection.columns.filter(({ name }) => name === wanted));
  return joined(columns.filter(({ name }) => hasValue(sample, name)).map((each) => preview(sample, each)), " · ");
}

function words(selection, sample) {
  const columns = selection.columns.filter(({ name }) => name !== "id" && name !== "path");
  const lines = columns.map((column) => {
    const value = preview(sample, column);
    if (column.type === "file" && sample.values[column.name]?.bytes) previewFile(value, selection, sample, column);
    return element("div", "line", named(column, value));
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
