// The strip of lesions, each as a close-up of the prior beside one of today.

import { picture, within } from "./pictures.js";

const SIDE = 160;
const GAP = 3;
const SPAN = 0.055; // of the field's diameter

export class Strip {
  #element = document.getElementById("strip");
  #tiles = new Map();
  #painter = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      this.#painter.unobserve(target);
      this.#paint(target);
    }
  });

  constructor(scene, chosen) {
    this.scene = scene;
    this.chosen = chosen;
  }

  /** In the strip's order, which a verdict never changes: the next lesion stays the next. */
  get lesions() {
    return [...this.#tiles.values()].map((tile) => tile.lesion);
  }

  update(selected) {
    const present = new Set(this.scene.lesions.map((lesion) => lesion.uid));
    for (const [uid, tile] of this.#tiles) {
      if (present.has(uid)) continue;
      tile.remove();
      this.#tiles.delete(uid);
    }
    for (const lesion of this.scene.lesions) {
      const tile = this.#tiles.get(lesion.uid) ?? this.#add(lesion);
      Object.assign(tile, { lesion, title: lesion.description, ariaPressed: String(lesion.uid === selected?.uid) });
      tile.dataset.verdict = lesion.verdict ?? "";
      tile.style.setProperty("--mark", this.scene.marks[lesion.mark].colour);
      tile.lastChild.textContent = lesion.title;
    }
    this.#tiles.get(selected?.uid)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #add(lesion) {
    const [tile, canvas, label] = ["button", "canvas", "span"].map((tag) => document.createElement(tag));
    Object.assign(canvas, { width: 2 * SIDE, height: SIDE });
    canvas.className = "photograph";
    tile.tabIndex = -1; // the arrow keys step through them
    tile.append(canvas, label);
    tile.addEventListener("click", () => this.chosen(tile.lesion));
    this.#element.append(tile);
    this.#tiles.set(lesion.uid, tile);
    this.#painter.observe(tile);
    return tile;
  }

  async #paint({ lesion, firstChild: canvas }) {
    const group = this.scene.groups[lesion.group];
    const field = group.fields.find(({ uid }) => uid === lesion.views[0].source_uid);
    const loads = [...(group.compared ? [field.prior_url] : []), `${field.url}/field.jpg`].map(picture);
    await Promise.all(loads.map((load) => load.ready));
    const wide = 2 / loads.length;
    loads.forEach(({ value }, index) => {
      if (!value?.aligned) return;
      const { x, y } = within(value.square, lesion.views[0]);
      const cut = [x - (wide * SPAN) / 2, y - SPAN / 2, wide * SPAN, SPAN].map((share) => share * value.image.width);
      canvas.getContext("2d").drawImage(value.image, ...cut, index * (SIDE + GAP), 0, wide * SIDE, SIDE);
    });
  }
}
