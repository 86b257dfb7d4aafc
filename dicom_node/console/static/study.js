// The study page: joins the viewer, the strip and the reading to the buttons and keys.

import { drawMark } from "./pictures.js";
import { Reading } from "./reading.js";
import { watch } from "./server.js";
import { Strip } from "./strip.js";
import { Viewer } from "./viewer.js";

const byId = (id) => document.getElementById(id);
const scene = JSON.parse(byId("scene").textContent);
const viewer = new Viewer(scene, clicked);
const strip = new Strip(scene, select);
const reading = scene.reading && new Reading(scene, update);
const VERDICT_BUTTONS = { accept: "accepted", reject: "rejected", "not-new": "not_new" };

function select(lesion) {
  viewer.goTo(lesion);
  update();
}

function show(group, field) {
  viewer.show(group, field);
  update();
}

/** Past either end of the strip lies the whole photograph. */
function step(by) {
  const lesions = strip.lesions;
  const at = lesions.findIndex(({ uid }) => uid === viewer.selected?.uid);
  const next = lesions[at < 0 && by < 0 ? lesions.length - 1 : at + by];
  next ? select(next) : show(viewer.group, viewer.field);
}

function clicked(lesion, spot) {
  const adding = byId("adding");
  if (adding?.value && spot) {
    reading.add(adding.value, spot, "new" in adding.selectedOptions[0].dataset);
    adding.value = "";
  } else if (lesion) {
    viewer.selected = lesion;
  }
  update();
}

function choices(id, items, current, choose) {
  const buttons = items.map((item) => {
    const button = document.createElement("button");
    Object.assign(button, { textContent: item.label, title: item.caption ?? "", ariaPressed: String(item === current) });
    button.classList.toggle("unseen", Boolean(reading) && (item.fields ?? [item]).some((field) => !field.seen && field !== viewer.field));
    button.addEventListener("click", () => choose(item));
    return button;
  });
  byId(id).replaceChildren(...buttons);
}

function legendEntry(mark) {
  const [entry, canvas] = ["span", "canvas"].map((tag) => document.createElement(tag));
  canvas.width = canvas.height = 32;
  drawMark(canvas.getContext("2d"), mark, 16, 16, 11, 3);
  entry.append(canvas, mark.label);
  return entry;
}

function describeStrip() {
  const changes = scene.lesions.filter(({ status, verdict }) => ["new", "resolved"].includes(status) && verdict !== "rejected");
  if (!scene.lesions.length) return "No lesion is listed.";
  return `${scene.lesions.length} listed${changes.length ? `, of which ${changes.length} changed` : ""}. Step through them with the arrow keys.`;
}

function update() {
  const { group, field } = viewer;
  const lesion = (viewer.selected = scene.lesions.find(({ uid }) => uid === viewer.selected?.uid));
  strip.update(lesion);
  choices("groups", scene.groups, group, show);
  choices("fields", group.fields.length > 1 ? group.fields : [], field, (chosen) => show(group, chosen));
  const marks = new Set(scene.lesions.map(({ mark }) => mark));
  byId("legend").replaceChildren(...[...marks].map((name) => legendEntry(scene.marks[name])));
  byId("caption").textContent = [!viewer.isMosaic && field?.caption, field && group.comparison].filter(Boolean).join(" ");
  const position = strip.lesions.indexOf(lesion) + 1;
  byId("selection").textContent = lesion ? `${position} of ${scene.lesions.length} · ${lesion.description}` : describeStrip();

  const anatomy = field?.anatomy_url && !viewer.isMosaic;
  const possible = { flicker: field?.prior_url, mosaic: group.mosaic_url, vessels: anatomy, disc: anatomy, redFree: field, marks: field };
  for (const button of document.querySelectorAll("[data-toggle]")) {
    button.disabled = !possible[button.dataset.toggle];
    button.ariaPressed = String(!button.disabled && viewer.options[button.dataset.toggle]);
  }
  if (reading) updateVerdicts(lesion);
  viewer.redraw();
}

function updateVerdicts(lesion) {
  const machines = lesion && lesion.verdict !== "added";
  const possible = { accepted: machines, rejected: lesion, not_new: machines && (lesion.status === "new" || reading.has(lesion, "not_new")) };
  for (const [id, verdict] of Object.entries(VERDICT_BUTTONS)) {
    Object.assign(byId(id), { disabled: !possible[verdict], ariaPressed: String(Boolean(lesion && reading.has(lesion, verdict))) });
  }
  const adding = byId("adding");
  adding.disabled = viewer.isMosaic || !viewer.field?.anatomy_url;
  for (const option of adding.querySelectorAll("[data-new]")) option.hidden = !viewer.group.compared;
  document.body.classList.toggle("adding", Boolean(adding.value));
  if (adding.value) byId("selection").textContent = "Click the lesion in the current photograph.";
}

const after = (items, item, by = 1) => items.at((items.indexOf(item) + by) % items.length);
const KEYS = {
  e: () => show(after(scene.groups, viewer.group)),
  p: () => show(viewer.group, after(viewer.group.fields, viewer.field)),
  "+": () => viewer.zoomBy(1.5),
  "=": () => viewer.zoomBy(1.5),
  "-": () => viewer.zoomBy(1 / 1.5),
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches("select, textarea, input:not([type=checkbox])")) return key === "escape" && event.target.blur();
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!control && !KEYS[key]) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) control ? control.click() : KEYS[key]();
});

// A menu that kept the focus would take the next shortcut for a choice, and change a grade unnoticed.
let byPointer = false;
for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => (byPointer = type === "pointerdown"));
addEventListener("change", ({ target }) => target.matches("select") && (byPointer || target.id === "adding") && target.blur());

for (const button of document.querySelectorAll("[data-toggle]")) {
  button.addEventListener("click", () => {
    const option = button.dataset.toggle;
    viewer.options[option] = !viewer.options[option];
    if (option === "mosaic") viewer.fit();
    update();
  });
}
byId("fit").addEventListener("click", () => viewer.fit());
byId("back").addEventListener("click", () => step(-1));
byId("forward").addEventListener("click", () => step(1));
if (reading) {
  byId("adding").addEventListener("change", update);
  for (const [id, verdict] of Object.entries(VERDICT_BUTTONS)) {
    byId(id).addEventListener("click", () => reading.judge(viewer.selected, verdict));
  }
}

// Open on the photograph that shows the first change.
const [first] = scene.lesions;
if (first) {
  const group = scene.groups[first.group];
  viewer.show(group, group.fields.find(({ uid }) => uid === first.views[0].source_uid));
}
update();
watch(scene.revision, () => (byId("superseded").hidden = false));
