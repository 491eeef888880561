// A sequence of images, of which only the one on show is fetched.

import { ask, whyRefused } from "./api.js";
import { button, element } from "./dom.js";
import { counted } from "./text.js";

// A tile shows the first image and the count. The open sample has controls too.
export function sequence(selection, sample, column, size) {
  const made = element("div", "sequence");
  const address = (frame) => selection.cellAddress("picture", sample, column, { side: size.side, frame });
  lengthOf(selection, sample, column).then(
    (length) => {
      if (!made.isConnected) return;
      if (!length) return made.append(element("p", "words none", "No images"));
      const { picture, show } = screen(column, address);
      show(0);
      made.append(picture, size.hasControls ? controls(length, show) : element("span", "fact", counted(length, "image")));
    },
    (error) => made.append(element("p", "words failed", error.message)),
  );
  return made;
}

// Moves all that are on show, so that old and new, or two cameras, stay side by side.
export function stepSequences(parent, by) {
  for (const slider of parent.querySelectorAll(".sequence input")) step(slider, by);
}

// The index has the length unless the images differ or are linked.
async function lengthOf(selection, sample, column) {
  return sample.values[column].shape?.[0] ?? (await ask(selection.cellAddress("api/length", sample, column))).length;
}

// An image that fails says why, and the others can still be reached.
function screen(column, address) {
  const image = Object.assign(element("img", ""), { alt: column });
  const failure = Object.assign(element("p", "words failed"), { hidden: true });
  const setFailure = (text) => {
    failure.textContent = text;
    failure.hidden = !text;
    image.hidden = Boolean(text);
  };
  image.addEventListener("load", () => setFailure(""));
  image.addEventListener("error", async () => {
    const { src } = image;
    const reason = src && ((await whyRefused(src)) ?? "The picture did not load.");
    if (image.src === src) setFailure(reason);
  });
  return { picture: element("div", "picture", image, failure), show: (frame) => (image.src = address(frame)) };
}

function controls(length, show) {
  const slider = Object.assign(element("input", ""), { type: "range", max: length - 1, value: 0, ariaLabel: "Image" });
  const stepper = (by, sign, ariaLabel, key) =>
    Object.assign(button("", () => step(slider, by), sign), { ariaLabel, title: `${ariaLabel} (${key})` });
  const back = stepper(-1, "‹", "Image before", "comma"), on = stepper(1, "›", "Image after", "full stop");
  const place = element("span", "place");
  const update = () => {
    const frame = slider.valueAsNumber;
    place.textContent = `${(frame + 1).toLocaleString()} of ${length.toLocaleString()}`;
    back.disabled = frame === 0;
    on.disabled = frame === length - 1;
  };
  slider.addEventListener("input", () => {
    update();
    show(slider.valueAsNumber);
  });
  update();
  return element("div", "steps", back, slider, on, place);
}

function step(slider, by) {
  const before = slider.value;
  slider.stepUp(by);
  if (slider.value !== before) slider.dispatchEvent(new Event("input"));
}
