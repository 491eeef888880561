// The menus of versions: which to show, and which to compare it with.

import { addressOf, ask } from "./api.js";
import { byId, element } from "./dom.js";

const OLDER = " older"; // No version's name has a space.
const COMMITS_AT_A_TIME = 500;

export class VersionMenus {
  #versions = null;
  #view = null;

  // `onChoice(changes)` gets the changes to the view.
  constructor(onChoice, onError) {
    for (const menu of [byId("at"), byId("since")]) {
      menu.addEventListener("change", () => {
        if (menu.value === OLDER) this.#listOlder(menu).catch(onError);
        else onChoice(menu.id === "at" ? this.#moveTo(menu.value) : { since: menu.value });
      });
    }
  }

  show(versions, view) {
    const known = this.#versions, isSameHistory = known?.commits[0].id === versions.commits[0].id;
    // Keep the older commits that have been listed meanwhile.
    this.#versions = isSameHistory ? { ...versions, commits: known.commits, has_older: known.has_older } : versions;
    this.#view = view;
    const name = versions.dataset.split(/[\\/]/).filter(Boolean).pop();
    document.title = `${name} · amlio`;
    Object.assign(byId("name"), { textContent: name, title: versions.dataset });
    this.#fill();
  }

  #isNamed(version) {
    return Object.hasOwn({ ...this.#versions.branches, ...this.#versions.tags }, version);
  }

  // From an old commit, the newer ones of its branch must stay in reach.
  #moveTo(at) {
    if (this.#isNamed(at)) return { at, branch: "" };
    return { at, branch: this.#isNamed(this.#versions.at) ? this.#versions.at : this.#view.branch };
  }

  async #listOlder(menu) {
    const versions = this.#versions;
    this.#fill();
    const fields = { newest: versions.commits[0].id, count: versions.commits.length + COMMITS_AT_A_TIME };
    Object.assign(versions, await ask(addressOf("api/commits", fields)));
    this.#fill();
    if (navigator.userActivation?.isActive) menu.showPicker?.();
  }

  #fill() {
    byId("at").replaceChildren(...this.#groups());
    byId("since").replaceChildren(new Option("nothing", ""), ...this.#groups());
    choose(byId("at"), this.#versions.at);
    choose(byId("since"), this.#view.since);
  }

  #groups() {
    const { branches, tags, commits, has_older: hasOlder } = this.#versions;
    const groups = {
      Branches: Object.keys(branches).map((name) => new Option(name, name)),
      Tags: Object.keys(tags).map((name) => new Option(name, name)),
      Commits: commits.map(({ id, message }) => new Option(`${id.slice(0, 7)} ${message.slice(0, 100)}`, id)),
    };
    if (hasOlder) groups.Commits.push(new Option("Show older commits…", OLDER));
    return Object.entries(groups).filter(([, options]) => options.length)
      .map(([label, options]) => Object.assign(element("optgroup", "", ...options), { label }));
  }
}

// The address may name a version that the menu does not list, such as `main~2`.
function choose(menu, version) {
  if (![...menu.options].some(({ value }) => value === version)) menu.prepend(new Option(version, version));
  menu.value = version;
}
