// Names each set of boxes or masks, with its style, its switch, and what it is paired with.

import { dashesOf } from "./boxes.js";
import { element, shape } from "./dom.js";
import { patternOf } from "./overlays.js";
import { isolated } from "./text.js";

// `onSwitch(column, isOn)` and `onPair(column, role, other)` report what the user changes.
export function legend(selection, { onSwitch, onPair }) {
  const { pictures, overlays: guessed } = selection.summary;
  const labelColumns = selection.columns.filter(({ type }) => type === "labels").map(({ name }) => name);
  return selection.overlays.map((set, place) => {
    const entry = element("div", "set", toggle(set, onSwitch));
    const add = (...parts) => entry.append(element("div", "pairing", ...parts));
    if (set.type === "boxes" && guessed[place].labels !== null) add("named by ", isolated(set.labels));
    else if (set.type === "boxes" && labelColumns.length) add("named by ", menu(set, "labels", labelColumns, onPair));
    if (!pictures.length) add("no image to draw it on");
    else if (pictures.length > 1 || guessed[place].image === null) add("over ", menu(set, "image", pictures, onPair));
    return entry;
  });
}

function toggle(set, onSwitch) {
  const box = Object.assign(element("input", ""), { type: "checkbox", checked: !set.isHidden });
  box.dataset.switch = set.column;
  box.addEventListener("change", () => onSwitch(set.column, box.checked));
  const line = shape("line", { x1: 0, x2: 30, y1: 7, y2: 7, "stroke-dasharray": dashesOf(set) });
  const style = set.type === "boxes" ? shape("svg", { class: "style" }, line) : element("span", `style ${patternOf(set)}`);
  return Object.assign(element("label", "", box, style, isolated(set.column)), { title: set.column });
}

function menu(set, role, columns, onPair) {
  const made = element("select", "", new Option("nothing", ""), ...columns.map((name) => new Option(name, name)));
  made.value = set[role] ?? "";
  made.ariaLabel = role === "image" ? "Drawn over" : "Named by";
  made.addEventListener("change", () => onPair(set.column, role, made.value));
  return made;
}
