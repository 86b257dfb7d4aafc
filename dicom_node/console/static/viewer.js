// Two panes that share one zoom. Places are shares of the picture's side, so both visits use the same numbers.

import { drawMark, json, picture, throughGrid, within } from "./pictures.js";

const FLICKER_MS = 500;
const CLOSE_ZOOM = 5;
const MOST_ZOOM = 24;
const CLICK_PIXELS = 4;
const MARK_SHARE = 0.012;
const WHOLE = { x: 0.5, y: 0.5, zoom: 1 };

export class Viewer {
  options = { flicker: false, mosaic: false, redFree: false, marks: true, vessels: false, disc: false };
  selected = null;
  #view = { ...WHOLE };
  #panes = { prior: document.getElementById("prior"), current: document.getElementById("current") };
  #showsPrior = false;
  #frame = 0;

  /** `clicked` gets the lesion under the pointer, if any, and the spot in the photograph's own pixels. */
  constructor(scene, clicked) {
    this.scene = scene;
    this.group = scene.groups.find((group) => group.fields.length) ?? scene.groups[0];
    this.field = this.group.fields[0];
    for (const pane of Object.values(this.#panes)) {
      this.#follow(pane, clicked);
      new ResizeObserver(() => this.redraw()).observe(pane);
    }
    setInterval(() => {
      this.#showsPrior = !this.#showsPrior;
      if (this.#flickers) this.redraw();
    }, FLICKER_MS);
  }

  show(group, field = group.fields[0]) {
    Object.assign(this, { group, field, selected: null });
    this.fit();
  }

  fit() {
    this.#view = { ...WHOLE };
    this.redraw();
  }

  /** Zooms in on a lesion, once its picture says where that is. */
  goTo(lesion) {
    this.selected = lesion;
    this.group = this.scene.groups[lesion.group];
    this.field = this.group.fields.find((field) => field.uid === lesion.views[0].source_uid);
    this.#view = { ...WHOLE, seeking: true, zoom: Math.max(this.#view.zoom, CLOSE_ZOOM) };
    this.redraw();
  }

  zoomBy(factor) {
    this.#view.zoom = Math.max(1, Math.min(MOST_ZOOM, this.#view.zoom * factor));
    this.redraw();
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#draw();
    });
  }

  get isMosaic() {
    return this.options.mosaic && Boolean(this.group.mosaic_url);
  }

  get #flickers() {
    return this.options.flicker && Boolean(this.field?.prior_url);
  }

  #awaited(load) {
    if (!load.value && !load.error) load.ready.then(() => this.redraw());
    return load;
  }

  #picture(visit) {
    if (!this.field) return { error: this.group.absence };
    if (this.isMosaic) return this.#awaited(picture(`${this.group.mosaic_url}/${visit}.jpg`));
    return this.#awaited(picture(visit === "prior" ? this.field.prior_url : `${this.field.url}/field.jpg`));
  }

  /** The lesions that this picture shows, each with its place. */
  #placed() {
    const square = this.#picture("current").value?.square;
    if (!square) return [];
    const grids = this.isMosaic ? (this.#awaited(json(`${this.group.mosaic_url}/grids`)).value ?? {}) : null;
    return this.scene.lesions.flatMap((lesion) => {
      const spot = lesion.views.find(({ source_uid }) => (grids ? grids[source_uid] : source_uid === this.field.uid));
      return spot ? [{ lesion, ...within(square, grids ? throughGrid(grids[spot.source_uid], spot) : spot) }] : [];
    });
  }

  #draw() {
    const placed = this.#placed();
    const sought = this.#view.seeking && placed.find(({ lesion }) => lesion.uid === this.selected?.uid);
    if (sought) this.#view = { x: sought.x, y: sought.y, zoom: this.#view.zoom };
    document.body.classList.toggle("red-free", this.options.redFree);
    this.#panes.prior.hidden = this.#flickers || !this.field?.prior_url;
    if (!this.#panes.prior.hidden) this.#drawPane(this.#panes.prior, "prior", placed);
    this.#drawPane(this.#panes.current, this.#flickers && this.#showsPrior ? "prior" : "current", placed);
  }

  #drawPane(pane, visit, placed) {
    const { value, error } = this.#picture(visit);
    const [photograph, overlay] = [...pane.querySelectorAll("canvas")].map(cleared);
    const caption = pane.querySelector("figcaption");
    const when = visit === "prior" ? `Prior ${this.group.prior_day}` : `Current ${this.scene.day}`;
    const unaligned = value?.aligned === false;
    caption.textContent = `${this.group.label} · ${when}${unaligned ? " · NOT ALIGNED" : ""}`;
    caption.classList.toggle("warning", unaligned);
    pane.querySelector(".message").textContent = value ? "" : (error ?? "Loading…");
    pane.dataset.shows = value ? visit : "";
    if (!value) return;

    const { left, top, side } = this.#layout(pane);
    photograph.imageSmoothingQuality = "high";
    photograph.drawImage(value.image, left, top, side, side);
    if (visit === "current" && !this.isMosaic) this.field.seen = true;
    if (unaligned) return;
    for (const layer of ["vessels", "disc"]) {
      if (!this.options[layer] || this.isMosaic || !this.field.anatomy_url) continue;
      const drawn = this.#awaited(picture(`${this.field.anatomy_url}/${layer}.png`));
      if (drawn.value) overlay.drawImage(drawn.value.image, left, top, side, side);
      else caption.textContent += ` · ${layer} ${drawn.error ? "unavailable" : "loading"}`;
    }
    for (const { lesion, x, y } of this.options.marks ? placed : []) {
      const mark = this.scene.marks[lesion.mark];
      drawMark(overlay, mark, left + x * side, top + y * side, markRadius(side), lesion.uid === this.selected?.uid ? 3 : 2);
    }
  }

  /** Where the whole square lies in a pane, in CSS pixels. */
  #layout(pane) {
    const side = Math.min(pane.clientWidth, pane.clientHeight) * this.#view.zoom;
    return { left: pane.clientWidth / 2 - this.#view.x * side, top: pane.clientHeight / 2 - this.#view.y * side, side };
  }

  #follow(pane, clicked) {
    const under = (event) => {
      const { left, top, side } = this.#layout(pane);
      const edges = pane.getBoundingClientRect();
      return { x: (event.clientX - edges.left - left) / side, y: (event.clientY - edges.top - top) / side, side };
    };
    const holdAt = (place, event) => {
      const now = under(event);
      for (const axis of ["x", "y"]) this.#view[axis] = Math.max(0, Math.min(1, this.#view[axis] + place[axis] - now[axis]));
      this.redraw();
    };
    let grip = null;
    pane.addEventListener("wheel", (event) => {
      event.preventDefault();
      const place = under(event);
      this.zoomBy(Math.exp(-event.deltaY / 400));
      holdAt(place, event);
    });
    pane.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      pane.setPointerCapture(event.pointerId);
      grip = { place: under(event), event };
    });
    pane.addEventListener("pointermove", (event) => {
      if (!grip) return;
      grip.dragged ||= Math.hypot(event.clientX - grip.event.clientX, event.clientY - grip.event.clientY) > CLICK_PIXELS;
      if (grip.dragged) holdAt(grip.place, event);
    });
    pane.addEventListener("lostpointercapture", () => (grip = null));
    pane.addEventListener("pointerup", () => {
      const square = this.#picture("current").value?.square;
      if (!grip || grip.dragged || !square) return;
      const { x, y, side } = grip.place;
      const distance = (other) => Math.hypot(other.x - x, other.y - y) * side;
      const [nearest] = this.#placed().filter((other) => distance(other) < markRadius(side) + CLICK_PIXELS)
        .sort((one, other) => distance(one) - distance(other));
      const spot = { source_uid: this.field.uid, x: square[0] + x * square[2], y: square[1] + y * square[2] };
      clicked(nearest?.lesion, pane.id === "current" && !this.isMosaic ? spot : null);
    });
  }
}

const markRadius = (side) => Math.max(7, MARK_SHARE * side);

/** A blank drawing context in CSS pixels, as sharp as the screen. */
function cleared(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
