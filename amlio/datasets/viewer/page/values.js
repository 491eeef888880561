// The list of all a sample's values, in full.

import { ask } from "./api.js";
import { button, element } from "./dom.js";
import { downloadLink } from "./figures.js";
import { comparedColumns, hasValue } from "./selection.js";
import { isolated, preview, valueText } from "./text.js";

const CHARACTERS_AT_FIRST = 100_000, MORE_CHARACTERS = 1_000_000;
const FILE_TYPES = ["image", "images", "audio", "video", "mask", "array", "file"];
const FETCHED_TYPES = ["array", "file", "computed"];

export function valueList(selection, sample, signal) {
  const changed = comparedColumns(sample);
  const rows = selection.columns.flatMap((column) => {
    const value = (side) => fullValue(selection, side, column, signal);
    const half = (word, side) => element("div", "", element("div", "when", word), value(side));
    const cell = changed.includes(column.name)
      ? element("dd", "compared", half("before", sample.old), half("after", sample))
      : element("dd", "", value(sample));
    return [element("dt", "", isolated(column.name)), cell];
  });
  return element("dl", "", ...rows);
}

function fullValue(selection, sample, column, signal) {
  const { name, type } = column, made = element("div", "", preview(sample, column));
  if (!hasValue(sample, name)) return made;
  if (FILE_TYPES.includes(type)) made.append(" ", downloadLink(selection, sample, name));
  if (!FETCHED_TYPES.includes(type) && !sample.cut.includes(name)) return made;
  const contents = element("div", `contents ${type}-contents`);
  contents.tabIndex = 0;
  const more = Object.assign(button("more", () => load(MORE_CHARACTERS), "Show more"), { hidden: true });
  let start = 0, text = "";

  async function load(most) {
    more.disabled = true;
    try {
      const found = await ask(selection.cellAddress("api/contents", sample, name, { start, most }), signal);
      if (start === 0) {
        // A file's description stays above its contents. Any other preview is only their start.
        if (!FILE_TYPES.includes(type)) made.replaceChildren();
        made.append(element("div", "none", found.note), contents, more);
      }
      start += most;
      text += found.text;
      contents.replaceChildren(valueText(text, column));
      contents.classList.toggle("rows", type !== "file" && FETCHED_TYPES.includes(type) && text.includes("\n"));
      more.hidden = !found.more;
    } catch (error) {
      made.append(element("div", "failed", error.message));
    }
    more.disabled = false;
  }

  // The numbers of a picture are seldom wanted, and there are very many.
  const isPictured = sample.figures.some((each) => each.column === name);
  const isLarge = type === "computed" || sample.values[name]?.bytes > CHARACTERS_AT_FIRST;
  if (isPictured && isLarge) {
    const reveal = button("more", () => {
      reveal.remove();
      load(CHARACTERS_AT_FIRST);
    }, "Show its numbers");
    made.append(" ", reveal);
  } else {
    load(CHARACTERS_AT_FIRST);
  }
  return made;
}
