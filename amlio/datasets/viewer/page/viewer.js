// Ties the page together: the controls change the view, and the view decides what is shown.

import { readAddress, writeAddress } from "./address.js";
import { addressOf, ask } from "./api.js";
import { Detail } from "./detail.js";
import { byId } from "./dom.js";
import { Grid } from "./grid.js";
import { legend } from "./legend.js";
import { showOrHideSets } from "./overlays.js";
import { Selection } from "./selection.js";
import { drawSidebar, drawTotal } from "./sidebar.js";
import { fillTile } from "./tiles.js";
import { VersionMenus } from "./versions.js";

const CHOOSING_SAMPLES = ["at", "branch", "since", "query", "classes"];
const AT_THE_START = { top: 0, sample: -1, id: "" };

let view = readAddress(); // What the address says.
let selection = null; // The samples of `view`, once they are loaded.
let loading = null; // { view, request } while another view is on its way.

const grid = new Grid(byId("grid"), { onError: showError, onScrolled: (top) => selection && amend({ top }) });
const menus = new VersionMenus(runQuery, showError);
const detail = new Detail({
  onShown: (sample, id) => amend({ sample, id }),
  onClosed: (position) => {
    amend({ sample: -1, id: "" }, { isStep: true });
    grid.reveal(position);
  },
  drawLegend,
});

// Loading

// A view enters the address only once it has loaded, so that a reload escapes a slow query.
async function load(wanted, { isStep }) {
  loading?.request.abort();
  const { request } = (loading = { view: wanted, request: new AbortController() });
  byId("query").value = wanted.query;
  showLoading();
  let loaded = null, failure = null;
  try {
    const versions = await askVersions(wanted, request.signal);
    menus.show(versions, wanted);
    loaded = await Selection.load(wanted, versions, request.signal);
  } catch (error) {
    failure = request.signal.aborted ? new Error("Stopped.") : error;
  }
  if (loading?.request !== request) return;
  loading = null;
  showLoading();
  if (failure && selection && wanted.at === view.at && wanted.since === view.since) {
    return showError(new Error(`${failure.message}\nThe samples below are those from before.`));
  }
  showError(failure);
  showNotice(loaded && wanted.at === view.at && hasMoved(loaded.versions) ? "Now showing the newest commit." : "");
  view = wanted;
  writeAddress(view, { isStep });
  show(loaded);
}

function askVersions({ at, since, branch }, signal) {
  return ask(addressOf("api/versions", { at, since, branch }), signal);
}

function hasMoved(versions) {
  return selection !== null && versions.at_id !== selection.versions.at_id;
}

async function followAddress() {
  const before = view;
  view = readAddress();
  const isSame = CHOOSING_SAMPLES.every((name) => JSON.stringify(view[name]) === JSON.stringify(before[name]));
  if (isSame && selection && !loading) return show(selection);
  show(null);
  await load(view, { isStep: false });
  // If the address names no real version, the menus must still offer a way out.
  if (!byId("at").options.length) {
    const versions = await ask("api/versions").catch(() => null);
    if (versions) menus.show({ ...versions, at: view.at || versions.at }, view);
  }
}

// Showing

function show(loaded) {
  selection = loaded;
  selection?.configure(view);
  byId("overlays").checked = !view.plain;
  document.body.classList.toggle("plain", view.plain);
  byId("legend").replaceChildren(...drawLegend());
  drawSidebar(selection, view, { onToggle: toggleClass, onError: showError });
  grid.show(loaded?.summary.samples ?? 0, view.top, {
    fetch: (position, count) => loaded.samples(position, count),
    fill: (tile, sample) => fillTile(tile, loaded, sample, () => openSample(sample)),
  });
  if (selection && view.sample >= 0) detail.open(selection, view.sample, view.id);
  else detail.close();
}

function drawLegend() {
  return selection ? legend(selection, { onSwitch: switchSet, onPair: pairSet }) : [];
}

function showLoading() {
  document.body.classList.toggle("loading", loading !== null);
  byId("stop").disabled = !loading;
  if (!loading) return drawTotal(selection);
  byId("total").textContent = "Loading…";
  showError(null);
}

function showError(error) {
  byId("error").hidden = !error;
  byId("error").textContent = error?.message ?? "";
}

function showNotice(text) {
  byId("notice").textContent = text;
}

// What the user does

// For changes that leave the samples as they are.
function amend(changes, { isStep = false } = {}) {
  view = { ...view, ...changes };
  writeAddress(view, { isStep });
}

function runQuery(changes = {}) {
  const typed = byId("query").value.trim(), base = loading?.view ?? view;
  const query = /^(where|order\s+by|limit)\b/i.test(typed) ? `SELECT * FROM dataset ${typed}` : typed;
  // A new query starts afresh, since it may not even have the columns that were filtered on.
  const classes = query === view.query ? base.classes : [];
  load({ ...base, ...AT_THE_START, query, classes, ...changes }, { isStep: true });
}

function toggleClass(column, name) {
  const others = view.classes.filter((filter) => filter[0] !== column || filter[1] !== name);
  const classes = others.length < view.classes.length ? others : [...others, [column, name]];
  load({ ...view, ...AT_THE_START, classes }, { isStep: true });
}

function openSample(sample) {
  amend({ top: grid.top });
  amend({ sample: sample.position, id: selection.idOf(sample) }, { isStep: true });
  detail.open(selection, sample.position);
}

function switchSet(column, isOn) {
  const others = view.hidden.filter((each) => each !== column);
  amend({ hidden: isOn ? others : [...others, column] });
  selection.configure(view);
  showOrHideSets(view.hidden);
  // The open sample has a legend of its own.
  for (const box of document.querySelectorAll("[data-switch]")) box.checked = !view.hidden.includes(box.dataset.switch);
}

function pairSet(column, role, other) {
  const others = view.pairs.filter((pair) => pair[0] !== column || pair[1] !== role);
  amend({ pairs: [...others, [column, role, other]] });
  show(selection);
}

async function lookForNewCommits() {
  const asked = selection, versions = asked && (await askVersions(view).catch(() => null));
  if (versions && asked === selection && hasMoved(versions)) {
    showNotice(`${versions.at} has a newer commit. Press Run to see it.`);
  }
}

byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  runQuery();
});
byId("query").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  runQuery();
});
byId("stop").addEventListener("click", () => loading?.request.abort());
byId("overlays").addEventListener("change", ({ target }) => {
  amend({ plain: !target.checked });
  document.body.classList.toggle("plain", view.plain);
});
window.addEventListener("popstate", followAddress);
window.addEventListener("focus", lookForNewCommits);
// A page that waits in the browser's back-and-forward cache would keep its query running.
window.addEventListener("pagehide", () => loading?.request.abort());
followAddress();
