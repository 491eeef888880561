// A scrolling grid that holds only the tiles on screen, and fetches only their samples.

const TILE_WIDTH = 190, ROW_HEIGHT = 232, GAP = 10;
const TALLEST = 8_000_000; // Browsers cap an element's height, so longer lists scroll faster.

export class Grid {
  #tiles = new Map();
  #total = 0;
  #source = null;
  #isFetching = false;

  constructor(element, onError) {
    this.element = element;
    this.onError = onError;
    this.spacer = element.appendChild(document.createElement("div"));
    element.addEventListener("scroll", () => this.#lay());
    new ResizeObserver(() => this.#lay()).observe(element);
  }

  // `source.fetch(position, count)` gives samples, and `source.fill(tile, sample)` draws one.
  show(total, source) {
    for (const position of [...this.#tiles.keys()]) this.#drop(position);
    this.#total = total;
    this.#source = source;
    this.element.scrollTop = 0;
    this.#lay();
  }

  #lay() {
    const { clientWidth, clientHeight, scrollTop } = this.element;
    const across = Math.max(1, Math.floor((clientWidth - GAP) / (TILE_WIDTH + GAP)));
    const step = (clientWidth - GAP) / across;
    const height = Math.ceil(this.#total / across) * ROW_HEIGHT + GAP;
    this.spacer.style.height = `${Math.min(height, TALLEST)}px`;
    const speed = height > TALLEST ? (height - clientHeight) / (TALLEST - clientHeight) : 1;
    const offset = scrollTop * speed;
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
    for (const media of tile.querySelectorAll("[src]")) media.removeAttribute("src");
    tile.remove();
    this.#tiles.delete(position);
  }

  // One request at a time: what has been scrolled past meanwhile is never asked for.
  async #fetchMissing() {
    const missing = [...this.#tiles].filter(([, tile]) => !tile.firstChild).map(([at]) => at);
    if (this.#isFetching || !missing.length) return;
    const source = this.#source, first = Math.min(...missing);
    this.#isFetching = true;
    try {
      for (const sample of await source.fetch(first, Math.max(...missing) - first + 1)) {
        const tile = source === this.#source && this.#tiles.get(sample.position);
        if (tile && !tile.firstChild) source.fill(tile, sample);
      }
    } catch (error) {
      if (source === this.#source) return this.onError(error);
    } finally {
      this.#isFetching = false;
    }
    this.#fetchMissing();
  }
}
