// The view lives in the address, so that a reload, the back button or a pasted link restores it.

const DEFAULTS = {
  at: "", // A branch, a tag or a commit; by default, the one that the server was started with.
  branch: "", // Whose commits the menus list, while `at` is one of them.
  since: "",
  query: "",
  classes: [], // Filters, each [column, class].
  hidden: [], // Columns of boxes or masks that are switched off.
  pairs: [], // The user's own pairings, each [column, "image" or "labels", other column].
  plain: false, // No boxes or masks at all.
  top: 0, // The position of the first sample on screen.
  sample: -1, // The position of the open sample.
  id: "", // Its id, which finds it again after a commit has moved it.
};

export function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(DEFAULTS).map(([name, fallback]) =>
    [name, fields.has(name) ? parse(fields.get(name), fallback) : fallback]);
  const view = Object.fromEntries(entries);
  return { ...view, classes: view.classes.filter(Array.isArray), pairs: view.pairs.filter(Array.isArray) };
}

// A step is what the back button undoes.
export function writeAddress(view, { isStep }) {
  const given = Object.keys(DEFAULTS).filter((name) => spell(view[name]) !== spell(DEFAULTS[name]));
  const fields = String(new URLSearchParams(given.map((name) => [name, spell(view[name])])));
  if (fields === location.hash.slice(1)) return;
  const address = fields ? `#${fields}` : location.pathname;
  if (isStep) history.pushState(null, "", address);
  else history.replaceState(null, "", address);
}

const spell = (value) => (typeof value === "string" ? value : JSON.stringify(value));

function parse(text, fallback) {
  if (typeof fallback === "string") return text;
  try {
    const value = JSON.parse(text);
    return value.constructor === fallback.constructor ? value : fallback;
  } catch {
    return fallback;
  }
}
