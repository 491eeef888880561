// The lists of classes with their counts, and the filters that clicking them sets.

import { ask } from "./api.js";
import { button, element } from "./dom.js";
import { isolated } from "./text.js";

const SEARCHED_ABOVE = 20, CLASSES_AT_A_TIME = 1000;

// `onToggle(column, name)` sets or removes a filter.
export function filterButtons(filters, onToggle) {
  return filters.map(([column, name]) => {
    const words = element("span", "", isolated(column), ": ", isolated(name));
    const made = button("filter", () => onToggle(column, name), words, element("span", "", "×"));
    made.title = "Remove this filter";
    return made;
  });
}

export class ClassList {
  #rows = element("div", "");
  #more = button("more", () => this.#fetch(this.#rows.children.length));
  #search = Object.assign(element("input", ""), { type: "search", placeholder: "Find a class" });
  #request = null;

  constructor(first, selection, filters, { onToggle, onError }) {
    Object.assign(this, { column: first.column, selection, filters, onToggle, onError });
    this.commonest = first.counts[0]?.[1];
    const heading = Object.assign(element("h2", "", isolated(this.column)), { title: this.column });
    this.#search.hidden = first.total <= SEARCHED_ABOVE;
    this.#search.ariaLabel = "Find a class";
    this.#search.addEventListener("input", () => this.#fetch(0));
    this.element = element("section", "", heading, this.#search, this.#rows, this.#more);
    this.#add(first);
  }

  async #fetch(start) {
    this.#request?.abort();
    const { signal } = (this.#request = new AbortController());
    const fields = { column: this.column, containing: this.#search.value, start, most: CLASSES_AT_A_TIME };
    try {
      const found = await ask(this.selection.address("api/classes", fields), signal);
      if (start === 0) this.#rows.replaceChildren();
      this.#add(found);
    } catch (error) {
      if (!signal.aborted) this.onError(error);
    }
  }

  #add({ total, counts, colours }) {
    this.#rows.append(...counts.map(([name, count], place) => this.#row(name, count, colours[place])));
    if (!total) this.#rows.append(element("span", "none", "no classes"));
    const left = total - this.#rows.children.length;
    this.#more.hidden = left <= 0;
    this.#more.textContent = `Show more (${left.toLocaleString()} left)`;
  }

  #row(name, count, colour) {
    const cells = [element("span", "", isolated(name)), element("span", "", count.toLocaleString())];
    const row = button("class", () => this.onToggle(this.column, name), ...cells);
    row.style.setProperty("--share", `${(100 * count) / this.commonest}%`);
    row.style.setProperty("--colour", `#${colour}`);
    row.title = name;
    row.ariaPressed = this.filters.some(([column, other]) => column === this.column && other === name);
    return row;
  }
}
