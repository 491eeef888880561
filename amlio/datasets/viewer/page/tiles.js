// Draws one sample. Its text only ever goes into text nodes and properties, never into markup.

const TILE_SIDE = 256, DETAIL_SIDE = 1400, SMALL_SIDE = 64;

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function text(value, type) {
  if (value === null) return "–";
  if (type === "computed") return "a computed array";
  if (type === "labels") return value.join(", ");
  if (type !== "json" && value.format) {
    const sizes = [value.format, value.shape?.join(" × "), `${value.bytes.toLocaleString()} bytes`];
    return sizes.filter(Boolean).join(", ");
  }
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

export class Tiles {
  // `address(path, fields)` gives a URL within the selection on show.
  constructor(columns, colours, address) {
    Object.assign(this, { columns, colours, address });
  }

  fill(tile, sample, onOpen) {
    const { values, status, before = {} } = sample;
    const labels = this.#present(sample, "label", "labels").map((c) => values[c.name]).flat();
    const changes = this.columns.filter((column) => column.name in before).map(({ name, type }) =>
      values[name]?.format || type === "boxes" ? name : `${text(before[name], type)} → ${text(values[name], type)}`);
    const title = (changes.length ? changes : [...new Set(labels)]).join(", ");
    const name = [values.id, values.path].filter((each) => each != null).join(" · ");
    const caption = element("button", "caption", element("div", "", title || "\u00a0"), element("div", "", name));
    caption.title = `${title}\n${name}`;
    caption.addEventListener("click", onOpen);
    const [main = this.#words(sample)] = this.#media(sample, TILE_SIDE, 1);
    if (!main.matches(".player")) main.addEventListener("click", onOpen);
    tile.append(element("div", "stage", main), caption);
    if (status) tile.append(element("span", `status ${status}`, status));
  }

  detail(sample) {
    const rows = this.columns.flatMap(({ name, type }) => {
      const was = sample.before && name in sample.before ? `${text(sample.before[name], type)} → ` : "";
      return [element("dt", "", name), element("dd", "", was + text(sample.values[name], type))];
    });
    return [element("div", "stage", ...this.#media(sample, DETAIL_SIDE, 4)), element("dl", "", ...rows)];
  }

  #present(sample, ...types) {
    return this.columns.filter(({ name, type }) => types.includes(type) && sample.values[name] !== null);
  }

  #words(sample) {
    const others = this.columns.filter(({ name }) => name !== "id" && name !== "path");
    const lines = others.map(({ name, type }) => `${name}: ${text(sample.values[name], type)}`);
    return element("p", "words", lines.join("\n"));
  }

  #media(sample, side, most) {
    const media = this.#present(sample, "computed", "image", "video", "audio");
    const shown = (media.length ? media : this.#present(sample, "mask")).slice(0, most);
    const annotated = shown.find(({ type }) => type === "image");
    return shown.map((column) => {
      if (column.type !== "audio" && column.type !== "video") {
        return this.#picture(sample, column, side, column === annotated);
      }
      const src = this.address("recording", { position: sample.position, column: column.name });
      const player = Object.assign(element(column.type, ""), { controls: true, preload: "metadata", src });
      return element("div", "player", player);
    });
  }

  #picture(sample, column, side, isAnnotated) {
    const image = ({ name }, className) => Object.assign(element("img", className), {
      alt: name,
      src: this.address("picture", { position: sample.position, column: name, side }),
    });
    const main = image(column, ""), picture = element("div", "picture", main);
    main.addEventListener("load", () => main.classList.toggle("small", main.naturalWidth <= SMALL_SIDE));
    main.addEventListener("error", async () => {
      if (!main.src) return;
      const { error } = await (await fetch(main.src)).json();
      picture.replaceChildren(element("p", "words failed", error));
    });
    if (isAnnotated) {
      picture.append(...this.#present(sample, "mask").map((mask) => image(mask, "mask")));
      const boxes = this.#present(sample, "boxes"), size = sample.values[column.name].shape;
      if (boxes.length && size) picture.append(this.#boxes(sample, boxes, size, side));
    }
    return picture;
  }

  #boxes(sample, columns, [height, width], side) {
    const [labels] = this.#present(sample, "labels").map(({ name }) => sample.values[name]);
    const size = Math.max(height, width) / (side === TILE_SIDE ? 16 : 36);
    const drawn = columns.flatMap(({ name }, number) => sample.values[name].flatMap(([x, y, w, h], place) => {
      const stroke = `#${this.colours[place % this.colours.length]}`;
      const outline = shape("rect", { x, y, width: w, height: h, stroke, "stroke-dasharray": number && 4 });
      const at = { x: x + size / 4, y: Math.max(y - size / 4, size), stroke, "stroke-width": size / 4, "font-size": size };
      return number || !labels?.[place] ? [outline] : [outline, shape("text", at, labels[place])];
    }));
    return shape("svg", { class: "boxes", viewBox: `0 0 ${width} ${height}` }, ...drawn);
  }
}
