// One picture or player. Whatever cannot be shown says why.

import { ask, whyRefused } from "./api.js";
import { element } from "./dom.js";
import { addOverlays, setsOver } from "./overlays.js";
import { comparedColumns } from "./selection.js";
import { sequence } from "./sequences.js";

// `letters` is how many of a label's letters would span the picture.
export const TILE = { side: 256, letters: 16 }, DETAIL = { side: 1400, letters: 32, hasControls: true };
const SMALL_SIDE = 64, PREVIEWED_CHARACTERS = 300;

export function drawFigure(selection, sample, figure, size) {
  if (!figure) return element("p", "words none", "None");
  if (figure.type === "audio" || figure.type === "video") return player(selection, sample, figure);
  if (figure.type === "images") return sequence(selection, sample, figure.column, size);
  return picture(selection, sample, figure, size);
}

// The figures of a sample, each as { column, now, before, hasChanged }. Either side may be absent.
export function comparedFigures(selection, sample) {
  const changed = comparedColumns(sample);
  const old = (sample.old?.figures ?? []).filter(({ column }) => changed.includes(column));
  return [...new Set([...sample.figures, ...old].map(({ column }) => column))].map((column) => {
    const [now, before] = [sample, sample.old].map((side) => side?.figures.find((each) => each.column === column));
    const overlaid = now && before ? setsOver(selection, sample, now).flatMap((set) => [set.column, set.labels]) : [];
    return { column, now, before, hasChanged: [column, ...overlaid].some((name) => changed.includes(name)) };
  });
}

export function downloadLink(selection, sample, column) {
  const value = sample.values[column], path = typeof value === "string" ? value : sample.texts.path;
  const ending = value.format && value.format !== "bin" ? `.${value.format}` : "";
  // The sample's path names its file only if it has no other.
  const isNamed = path && (typeof value === "string" || (sample.figures.length <= 1 && value.format !== "zip"));
  const download = isNamed ? path.split(/[\\/]/).pop() : `${column}${ending}`;
  const href = selection.cellAddress("file", sample, column);
  return Object.assign(element("a", "", "Download"), { href, download });
}

function picture(selection, sample, figure, size) {
  const src = selection.cellAddress("picture", sample, figure.column, { side: size.side });
  const image = Object.assign(element("img", ""), { alt: figure.column, src });
  const made = element("div", "picture", image);
  image.addEventListener("load", () => image.classList.toggle("small", image.naturalWidth <= SMALL_SIDE));
  image.addEventListener("error", async () => {
    if (!image.src) return;
    made.replaceWith(await insteadOfPicture(selection, sample, figure, src));
  });
  addOverlays(made, selection, sample, figure, size);
  return made;
}

// Only computing or fetching an array tells whether it is a picture. If not, its numbers will do.
async function insteadOfPicture(selection, sample, { column, type }, src) {
  if (type === "computed" || type === "array") {
    const fields = { start: 0, most: PREVIEWED_CHARACTERS };
    const found = await ask(selection.cellAddress("api/contents", sample, column, fields)).catch(() => null);
    if (found) return element("p", "words", `${found.note}\n${found.text}${found.more ? "…" : ""}`);
  }
  return element("p", "words failed", (await whyRefused(src)) ?? "The picture did not load.");
}

function player(selection, sample, { column, type }) {
  const src = selection.cellAddress("recording", sample, column);
  const media = Object.assign(element(type, ""), { controls: true, preload: "metadata", src });
  const made = element("div", "player", media);
  const explain = (reason) => {
    made.replaceChildren(element("p", "words failed", `${reason} `, downloadLink(selection, sample, column)));
  };
  const format = sample.values[column].format ?? type;
  media.addEventListener("error", async () => {
    if (!media.src) return;
    const unplayable = `This browser cannot play this ${format} file: it lacks the codec, or the file is damaged.`;
    const refusal = await whyRefused(src);
    if (refusal) made.replaceChildren(element("p", "words failed", refusal));
    else explain(unplayable);
  });
  // If it knows the sound's codec alone, the browser plays that and reports no error.
  media.addEventListener("loadedmetadata", () => {
    if (type === "video" && !media.videoWidth) explain(`This browser lacks the video codec of this ${format} file.`);
  });
  if (type === "audio") addRate(made, selection.cellAddress("api/rate", sample, column));
  return made;
}

// If the file cannot be read, the player says so.
async function addRate(parent, address) {
  const found = await ask(address).catch(() => null);
  if (found) parent.append(element("span", "fact", `${found.rate.toLocaleString()} Hz`));
}
