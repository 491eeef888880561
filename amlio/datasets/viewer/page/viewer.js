// The controls: version, comparison, query and classes.

import { Grid } from "./grid.js";
import { Tiles, element } from "./tiles.js";

const byId = (id) => document.getElementById(id);
const grid = new Grid(byId("grid"), showError);
let versions, latest;

function showError(error) {
  byId("error").hidden = !error;
  byId("error").textContent = error?.message ?? "";
}

async function ask(address) {
  const answer = await fetch(address).catch(() => {
    throw new Error("The viewer has stopped. Run `amlio dataset view` again.");
  });
  const document = await answer.json();
  if (!answer.ok) throw new Error(document.error);
  return document;
}

function versionOptions(valueOf) {
  const named = (names) => Object.entries(names).map(([name, id]) => new Option(name, valueOf(name, id)));
  const groups = {
    Branches: named(versions.branches),
    Tags: named(versions.tags),
    Commits: versions.commits.map(({ id, message }) => new Option(`${id.slice(0, 7)} ${message}`, id)),
  };
  return Object.entries(groups).filter(([, options]) => options.length)
    .map(([label, options]) => Object.assign(element("optgroup", "", ...options), { label }));
}

async function loadVersions(at = "") {
  versions = await ask(`api/versions?${new URLSearchParams({ at })}`);
  const since = byId("since").value, name = versions.dataset.split(/[\\/]/).pop();
  document.title = `${name} · amlio`;
  Object.assign(byId("name"), { textContent: name, title: versions.dataset });
  byId("at").replaceChildren(...versionOptions((name) => name));
  byId("at").value = versions.at;
  if (!byId("at").value) byId("at").value = versions.commits[0].id;
  byId("since").replaceChildren(new Option("nothing", ""), ...versionOptions((_, id) => id));
  byId("since").value = since;
  if (!byId("since").value) byId("since").value = "";
}

function filterBy({ name, type }, label) {
  const column = /^labels?$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`;
  const value = `'${label.replaceAll("'", "''")}'`;
  const test = type === "labels" ? `list_contains(${column}, ${value})` : `${column} = ${value}`;
  byId("query").value = `SELECT * FROM dataset WHERE ${test}`;
  show();
}

function classList({ column, total, counts }, columns) {
  const rows = counts.map(([label, number]) => {
    const row = element("button", "class", element("span", "", label), element("span", "", number.toLocaleString()));
    row.style.setProperty("--share", `${(100 * number) / counts[0][1]}%`);
    row.title = label;
    row.addEventListener("click", () => filterBy(columns.find(({ name }) => name === column), label));
    return row;
  });
  const rest = total > counts.length ? [`and ${(total - counts.length).toLocaleString()} more`] : [];
  return element("section", "", element("h2", "", column), ...rows, ...rest);
}

async function show() {
  const at = byId("at").value;
  const selection = (latest = {
    at: versions.branches[at] ?? versions.tags[at] ?? at,
    since: byId("since").value,
    query: byId("query").value.trim(),
  });
  const address = (path, fields) => `${path}?${new URLSearchParams({ ...selection, ...fields })}`;
  const shownBefore = byId("total").dataset.text ?? "";
  byId("total").textContent = "Loading…";
  const summary = await ask(address("api/summary")).catch((error) => ({ error }));
  if (selection !== latest) return;
  showError(summary.error);
  if (summary.error) return void (byId("total").textContent = shownBefore);
  const { samples, columns, classes, changes } = summary;
  const total = `${samples.toLocaleString()} ${samples === 1 ? "sample" : "samples"}`;
  byId("total").textContent = byId("total").dataset.text = total;
  byId("changes").replaceChildren(...Object.entries(changes ?? {}).map(([status, number]) =>
    element("span", `status ${status}`, `${number.toLocaleString()} ${status}`)));
  byId("classes").replaceChildren(...classes.map((each) => classList(each, columns)));
  const tiles = new Tiles(columns, versions.colours, address);
  const open = (sample) => {
    byId("detail-body").replaceChildren(...tiles.detail(sample));
    byId("detail").showModal();
  };
  grid.show(samples, {
    fetch: (position, count) => ask(address("api/samples", { position, count })),
    fill: (tile, sample) => tiles.fill(tile, sample, () => open(sample)),
  });
}

byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  show();
});
byId("at").addEventListener("change", ({ target }) => {
  const isNamed = Object.hasOwn({ ...versions.branches, ...versions.tags }, target.value);
  (isNamed ? loadVersions(target.value) : Promise.resolve()).then(show, showError);
});
byId("since").addEventListener("change", show);
byId("overlays").addEventListener("change", ({ target }) => document.body.classList.toggle("plain", !target.checked));
byId("detail").addEventListener("close", () => byId("detail-body").replaceChildren());
loadVersions().then(show, showError);
