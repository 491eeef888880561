// Makes elements. Users' text only ever goes into text nodes and properties, never into markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function button(className, onClick, ...children) {
  const made = Object.assign(element("button", className, ...children), { type: "button" });
  made.addEventListener("click", onClick);
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Taking an element out of the page does not stop its download.
export function stopLoading(parent) {
  for (const media of parent.querySelectorAll("[src]")) {
    media.removeAttribute("src");
    media.load?.();
  }
}
