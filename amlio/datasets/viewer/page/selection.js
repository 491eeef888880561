// The samples on show: one version, comparison, query and set of filters.

import { addressOf, ask } from "./api.js";

export class Selection {
  static async load(view, versions, signal) {
    const selection = new Selection(view, versions);
    selection.summary = await ask(selection.address("api/summary"), signal);
    selection.configure(view);
    return selection;
  }

  constructor(view, versions) {
    this.versions = versions;
    // Commits go by id, so that tiles that load later never mix in a newer commit.
    this.fields = {
      at: versions.at_id,
      since: versions.since_id,
      heads: versions.heads,
      query: view.query,
      classes: JSON.stringify(view.classes),
    };
  }

  get columns() {
    return this.summary.columns;
  }

  // Sets `overlays`: the columns of boxes and masks, as the server paired them or the user did.
  configure({ hidden, pairs }) {
    this.overlays = this.summary.overlays.map((set) => {
      const chosen = pairs.filter(([column]) => column === set.column).map(([, role, other]) => [role, other]);
      const { image = set.image, labels = set.labels } = Object.fromEntries(chosen);
      return { ...set, image, labels, isHidden: hidden.includes(set.column) };
    });
  }

  address(path, fields = {}) {
    return addressOf(path, { ...this.fields, ...fields });
  }

  cellAddress(path, sample, column, fields = {}) {
    return this.address(path, { position: sample.position, column, ...(sample.isOld && { old: 1 }), ...fields });
  }

  async samples(position, count) {
    const samples = await ask(this.address("api/samples", { position, count }));
    for (const { old, position } of samples) if (old) Object.assign(old, { position, isOld: true });
    return samples;
  }

  // Empty if a query has left the ids out.
  idOf(sample) {
    const hasIds = this.columns.some(({ name, type }) => name === "id" && type === "int");
    return hasIds ? sample.texts.id ?? "" : "";
  }
}

export const hasValue = (sample, column) => typeof sample.texts[column] === "string";

export const changedColumns = (sample) => Object.keys(sample.before ?? {});

// Those of them that can be shown old beside new. A query may have computed the others afresh.
export const comparedColumns = (sample) => sample.compared ?? [];
