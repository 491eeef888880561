// Lays out users' text. Two right-to-left pieces side by side would swap places, so each is isolated.

import { element } from "./dom.js";

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u200f\u202a-\u202e]/;
const JSON_STRING = /("(?:[^"\\]|\\.)*(?:"|$))/;
const PATH_PART = /([^/\\.]+)/;

export const isolated = (text) => element("bdi", "", text);

export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export function joined(parts, separator) {
  return element("span", "", ...parts.flatMap((part, place) => (place ? [separator, part] : [part])));
}

export function valueText(text, { name, type }) {
  if (text === null) return Object.assign(element("span", "none", "–"), { title: "None" });
  if (text === "") return element("span", "none", "empty text");
  if (!RIGHT_TO_LEFT.test(text)) return element("span", "", text);
  const isPath = name === "path" || ["image", "images", "audio", "video", "mask"].includes(type);
  const isStructured = type === "json" || type === "labels" || (type === "value" && /^[[{]/.test(text));
  if (!isPath && !isStructured) return element("bdi", "prose", text);
  const parts = text.split(isPath ? PATH_PART : JSON_STRING);
  return element("span", "", ...parts.map((part) => (RIGHT_TO_LEFT.test(part) ? isolated(part) : part)));
}

// What the index says of a value, which may be only its start.
export function preview(sample, column) {
  const shown = valueText(sample.texts[column.name], column);
  if (sample.cut.includes(column.name)) shown.append("…");
  return shown;
}
