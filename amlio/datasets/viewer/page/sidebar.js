// Sums up the samples on show: how many, from which commit, and of which classes.

import { ClassList, filterButtons } from "./classes.js";
import { byId, element } from "./dom.js";
import { counted, isolated, joined } from "./text.js";

// `selection` is null if the view could not be loaded. Its filters can still be removed.
export function drawSidebar(selection, view, { onToggle, onError }) {
  byId("filters").replaceChildren(...filterButtons(view.classes, onToggle));
  drawTotal(selection);
  byId("commit").textContent = selection ? `at commit ${selection.versions.at_id.slice(0, 7)}` : "";
  byId("changes").replaceChildren(...(selection ? changes(selection.summary) : []));
  const lists = (selection?.summary.classes ?? []).map((first) =>
    new ClassList(first, selection, view.classes, { onToggle, onError }));
  byId("classes").replaceChildren(...lists.map((list) => list.element));
}

export function drawTotal(selection) {
  byId("total").textContent = selection ? counted(selection.summary.samples, "sample") : "";
}

function changes(summary) {
  const counts = Object.entries(summary.changes ?? {}).map(([status, number]) =>
    element("span", `status ${status}`, `${number.toLocaleString()} ${status}`));
  const columns = Object.entries({
    "New columns: ": summary.columns_added,
    "Columns gone: ": summary.columns_removed,
    "Renamed: ": summary.columns_renamed,
  })
    .filter(([, names]) => names.length)
    .map(([words, names]) => element("div", "", words, joined(names.map(isolated), ", ")));
  return [...counts, ...columns];
}
