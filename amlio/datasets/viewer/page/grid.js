// A scrolling grid that holds only the tiles on screen, and fetches only their samples.

import { stopLoading } from "./dom.js";

const TILE_WIDTH = 190, ROW_HEIGHT = 232, GAP = 10;
const TALLEST = 8_000_000; // Browsers cap an element's height, so longer lists scroll faster.
const SETTLING_MS = 100; // Browsers limit how often a page may rewrite its address.

export class Grid {
  #tiles = new Map();
  #total = 0;
  #source = null;
  #fetchingFrom = null;

  // `onScrolled(position)` gets the first sample on screen, once scrolling has settled.
  constructor(element, { onError, onScrolled }) {
    this.element = element;
    this.onError = onError;
    this.spacer = element.appendChild(document.createElement("div"));
    let settling;
    element.addEventListener("scroll", () => {
      this.#lay();
      clearTimeout(settling);
      settling = setTimeout(() => onScrolled(this.top), SETTLING_MS);
    });
    new ResizeObserver(() => this.#lay()).observe(element);
  }

  get top() {
    const { across, offset } = this.#measure();
    return Math.round(offset / ROW_HEIGHT) * across;
  }

  // `source.fetch(position, count)` gives samples, and `source.fill(tile, sample)` draws one.
  show(total, top, source) {
    for (const position of [...this.#tiles.keys()]) this.#drop(position);
    this.#total = total;
    this.#source = source;
    this.#scrollTo(top);
  }

  reveal(position) {
    if (!this.#tiles.has(position)) this.#scrollTo(position);
  }

  #scrollTo(position) {
    const { across, height, speed } = this.#measure();
    this.spacer.style.height = `${Math.min(height, TALLEST)}px`;
    this.element.scrollTop = (Math.floor(position / across) * ROW_HEIGHT) / speed;
    this.#lay();
  }

  // `height` and `offset` are as if the browser had no cap.
  #measure() {
    const { clientWidth, clientHeight, scrollTop } = this.element;
    const across = Math.max(1, Math.floor((clientWidth - GAP) / (TILE_WIDTH + GAP)));
    const height = Math.ceil(this.#total / across) * ROW_HEIGHT + GAP;
    const speed = height > TALLEST ? (height - clientHeight) / (TALLEST - clientHeight) : 1;
    return { across, height, speed, offset: scrollTop * speed };
  }

  #lay() {
    const { clientWidth, clientHeight, scrollTop } = this.element;
    const { across, height, offset } = this.#measure();
    const step = (clientWidth - GAP) / across;
    this.spacer.style.height = `${Math.min(height, TALLEST)}px`;
    const first = Math.floor(offset / ROW_HEIGHT) * across;
    const end = Math.min(this.#total, Math.ceil((offset + clientHeight) / ROW_HEIGHT) * across);
    for (const position of [...this.#tiles.keys()]) {
      if (position < first || position >= end) this.#drop(position);
    }
    for (let position = first; position < end; position++) {
      Object.assign((this.#tiles.get(position) ?? this.#add(position)).style, {
        left: `${GAP + (position % across) * step}px`,
        top: `${GAP + Math.floor(position / across) * ROW_HEIGHT - offset + scrollTop}px`,
        width: `${step - GAP}px`,
        height: `${ROW_HEIGHT - GAP}px`,
      });
    }
    this.#fetchMissing();
  }

  #add(position) {
    const tile = this.element.appendChild(document.createElement("article"));
    tile.className = "tile";
    tile.dataset.position = position;
    this.#tiles.set(position, tile);
    return tile;
  }

  #drop(position) {
    const tile = this.#tiles.get(position);
    stopLoading(tile);
    tile.remove();
    this.#tiles.delete(position);
  }

  // One request at a time: what has been scrolled past meanwhile is never asked for.
  // A new source does not wait for the answer to an old one.
  async #fetchMissing() {
    const missing = [...this.#tiles].filter(([, tile]) => !tile.firstChild).map(([at]) => at);
    if (this.#fetchingFrom === this.#source || !missing.length) return;
    const source = (this.#fetchingFrom = this.#source), first = Math.min(...missing);
    try {
      const samples = await source.fetch(first, Math.max(...missing) - first + 1);
      if (source !== this.#source) return;
      for (const sample of samples) {
        const tile = this.#tiles.get(sample.position);
        if (tile && !tile.firstChild) source.fill(tile, sample);
      }
    } catch (error) {
      if (source === this.#source) this.onError(error);
      return;
    } finally {
      if (source === this.#source) this.#fetchingFrom = null;
    }
    this.#fetchMissing();
  }
}
