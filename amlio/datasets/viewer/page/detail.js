// One sample with all its columns, and the way to its neighbours.

import { ask } from "./api.js";
import { byId, element, stopLoading } from "./dom.js";
import { DETAIL, comparedFigures, drawFigure } from "./figures.js";
import { changedColumns } from "./selection.js";
import { stepSequences } from "./sequences.js";
import { isolated, joined } from "./text.js";
import { valueList } from "./values.js";

export class Detail {
  #dialog = byId("detail");
  #selection = null;
  #position = -1;
  #request = null;

  // `onShown(position, id)` and `onClosed(position)` keep the address up to date.
  constructor({ onShown, onClosed, drawLegend }) {
    Object.assign(this, { onShown, drawLegend });
    byId("previous").addEventListener("click", () => this.#step(-1));
    byId("next").addEventListener("click", () => this.#step(1));
    document.addEventListener("keydown", (event) => this.#onKey(event));
    this.#dialog.addEventListener("close", () => {
      // The event comes late, and also when `close` below was the cause.
      if (this.#dialog.open || this.#position < 0) return;
      const position = this.#position;
      this.close();
      onClosed(position);
    });
  }

  // With an `id`, that sample is shown even if a commit has moved it from `position`.
  async open(selection, position, id = "") {
    this.#request?.abort();
    const { signal } = (this.#request = new AbortController());
    this.#selection = selection;
    this.#position = position;
    if (!this.#dialog.open) this.#dialog.showModal();
    try {
      const sample = await find(selection, position, id);
      if (signal.aborted) return;
      this.#position = sample.position;
      this.#draw(sample, signal);
      this.onShown(sample.position, selection.idOf(sample));
    } catch (error) {
      if (signal.aborted) return;
      byId("place").replaceChildren();
      this.#fill(element("p", "failed", error.message));
    }
  }

  close() {
    this.#request?.abort();
    this.#position = -1;
    this.#fill();
    this.#dialog.close();
  }

  #step(by) {
    const position = this.#position + by;
    if (position >= 0 && position < this.#selection.summary.samples) this.open(this.#selection, position);
  }

  #onKey(event) {
    if (!this.#dialog.open || event.altKey || event.ctrlKey || event.metaKey) return;
    const images = { ",": -1, ".": 1 }[event.key];
    if (images) stepSequences(this.#dialog, images);
    const samples = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const isForOthers = event.shiftKey || event.target.closest("audio, video, select, .contents, .sequence input");
    if (samples && !isForOthers) this.#step(samples);
  }

  #fill(...children) {
    stopLoading(byId("detail-body"));
    byId("detail-body").replaceChildren(...children);
  }

  #draw(sample, signal) {
    const selection = this.#selection, total = selection.summary.samples;
    byId("previous").disabled = sample.position === 0;
    byId("next").disabled = sample.position === total - 1;
    byId("place").replaceChildren(`${(sample.position + 1).toLocaleString()} of ${total.toLocaleString()} `);
    if (sample.status) byId("place").append(element("span", `status ${sample.status}`, sample.status), " ");
    byId("place").append(joined(changedColumns(sample).map(isolated), ", "));
    const legend = element("div", "legend", ...this.drawLegend());
    this.#fill(legend, gallery(selection, sample), valueList(selection, sample, signal));
  }
}

async function find(selection, position, id) {
  const [sample] = position < selection.summary.samples ? await selection.samples(position, 1) : [];
  if (sample && (!id || selection.idOf(sample) === id)) return sample;
  const moved = id ? (await ask(selection.address("api/position", { id }))).position : null;
  if (moved === null) throw new Error(`${id ? `Sample ${id}` : "That sample"} is not among these samples.`);
  return (await selection.samples(moved, 1))[0];
}

function gallery(selection, sample) {
  const framed = (side, figure, ...caption) => {
    const stage = element("div", "stage", drawFigure(selection, side, figure, DETAIL));
    return element("figure", figure?.type === "audio" ? "low" : "", stage, element("figcaption", "", ...caption));
  };
  const figures = comparedFigures(selection, sample).map(({ column, now, before, hasChanged }) => {
    if (!hasChanged) return framed(sample, now, isolated(column));
    const old = framed(sample.old, before, isolated(column), ", before");
    return element("div", "compared", old, framed(sample, now, isolated(column), ", after"));
  });
  return element("div", figures.length > 2 ? "gallery many" : "gallery", ...figures);
}
