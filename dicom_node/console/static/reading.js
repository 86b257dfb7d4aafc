// The reader's corrections. The server keeps them as a draft and says what signing them would issue.

import { post } from "./server.js";

const TYPING_PAUSE_MS = 400;
const SIGNS = ["glaucoma_suspect", "amd_suspect", "other_abnormality"];
const VERDICTS = ["accepted", "rejected", "not_new"];
const byId = (id) => document.getElementById(id);

export class Reading {
  #form = byId("corrections");
  #queue = Promise.resolve();
  #generated = "";
  #typing = 0;
  #edits = 0;
  #savedEdits = 0;

  /** `changed` is called once `scene.lesions` shows a correction. */
  constructor(scene, changed) {
    this.scene = scene;
    this.changed = changed;
    this.said = scene.reading;
    this.url = `${scene.url}/revisions/${scene.revision}`;
    const { impression, outcome, identity_checked } = this.#form.elements;
    impression.value = this.said.impression ?? "";
    outcome.value = this.said.outcome ?? "";
    if (identity_checked) identity_checked.checked = this.said.identity_checked;
    this.#showGrades(scene.grades);
    this.#listen();
    this.#send();
  }

  /** Gives a verdict, or takes it back if it was given already. */
  judge(lesion, verdict) {
    if (lesion.verdict === "added") {
      const { x, y } = lesion.views[0];
      if (verdict === "rejected") this.said.added = this.said.added.filter(({ spot }) => spot.x !== x || spot.y !== y);
    } else {
      const given = this.has(lesion, verdict);
      for (const list of VERDICTS) this.said[list] = this.said[list].filter((uid) => uid !== lesion.uid);
      if (!given) this.said[verdict].push(lesion.uid);
    }
    this.#save();
  }

  has(lesion, verdict) {
    return this.said[verdict].includes(lesion.uid);
  }

  /** A lesion that the server refuses has no tile to remove it by, so it is taken back here. */
  async add(kind, spot, is_new) {
    const lesion = { kind, spot, is_new };
    const trial = JSON.stringify({ ...this.said, added: [...this.said.added, lesion] });
    try {
      await post(`${this.url}/preview`, { reading: trial });
    } catch (error) {
      return this.#report(`The lesion was not added. ${error.message}`);
    }
    this.said.added.push(lesion);
    this.#save();
  }

  #listen() {
    this.#form.addEventListener("submit", (event) => event.preventDefault());
    this.#form.addEventListener("change", ({ target }) => {
      const eye = target.closest("fieldset");
      if (eye) this.#grade(eye.dataset.eye || null, target);
      if (target.name === "outcome") this.said.outcome = target.value || null;
      if (target.name === "identity_checked") this.said.identity_checked = target.checked;
      this.#save();
    });
    byId("impression").addEventListener("input", ({ target }) => {
      this.said.impression = target.value === this.#generated ? null : target.value.trim() || null;
      this.#edits++;
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.#send(), TYPING_PAUSE_MS);
    });
    byId("restore").addEventListener("click", (event) => {
      event.preventDefault();
      this.said.impression = null;
      this.#save();
    });
    byId("sign").addEventListener("click", () => this.#confirm());
    byId("cancel").addEventListener("click", () => byId("confirm").close());
    addEventListener("beforeunload", (event) => this.#savedEdits < this.#edits && event.preventDefault());
  }

  #grade(eye, control) {
    const said = this.said.eyes.find((each) => each.eye === eye) ?? { eye };
    const value = control.type === "checkbox" ? control.checked : control.value === "" ? null : Number(control.value);
    const now = control.value === "ungradable" ? { eye, ungradable: true } : { ...said, ungradable: false, [control.name]: value };
    this.said.eyes = [...this.said.eyes.filter((each) => each !== said), now];
  }

  #showGrades(grades) {
    for (const { dataset, elements } of this.#form.querySelectorAll("fieldset")) {
      const grade = grades[dataset.index];
      const said = this.said.eyes.find(({ eye }) => eye === (dataset.eye || null)) ?? {};
      elements.dr_grade.value = grade?.dr_grade ?? "ungradable";
      elements.oedema_risk.value = grade?.oedema_risk ?? "";
      for (const sign of SIGNS) elements[sign].checked = grade?.[sign] ?? false;
      for (const control of elements) {
        control.disabled = !grade && control.name !== "dr_grade";
        control.classList.toggle("changed", said[control.name] != null);
      }
    }
  }

  #save() {
    this.#edits++;
    this.#send();
  }

  /** One request at a time, so that an earlier draft never lands on a later one. Gives what may be signed. */
  #send() {
    return (this.#queue = this.#queue.then(async () => {
      const [edits, reading] = [this.#edits, JSON.stringify(this.said)];
      const isDraft = edits > this.#savedEdits;
      try {
        const answer = await post(`${this.url}/${isDraft ? "draft" : "preview"}`, { reading });
        this.#savedEdits = edits;
        if (isDraft) Object.assign(byId("draft"), { hidden: false }).querySelector("small").textContent = "Draft saved";
        if (edits < this.#edits) return null;
        this.#show(answer);
        return { reading, obstacle: answer.obstacle };
      } catch (error) {
        if ([409, 422].includes(error.status)) this.#savedEdits = edits; // kept, though it cannot be signed
        byId("saved").textContent = "";
        this.#report(error.message);
        return null;
      }
    }));
  }

  #show({ html, lesions, impression, grades, comparisons }) {
    const fresh = new DOMParser().parseFromString(html, "text/html");
    for (const part of [...fresh.body.children]) byId(part.id).replaceWith(part);
    this.#generated = impression;
    const box = byId("impression");
    if (this.said.impression === null && document.activeElement !== box) box.value = impression;
    byId("edited").hidden = this.said.impression === null;
    this.#showGrades(grades);
    this.#report("");
    this.scene.lesions = lesions;
    comparisons.forEach((text, index) => (this.scene.groups[index].comparison = text));
    this.changed();
  }

  #report(problem) {
    Object.assign(byId("problem"), { textContent: problem, hidden: !problem });
  }

  async #confirm() {
    const previewed = await this.#send();
    if (!previewed) return;
    if (previewed.obstacle) return this.#report(previewed.obstacle);
    const dialog = byId("confirm");
    const form = dialog.querySelector("form");
    form.onsubmit = async (event) => {
      event.preventDefault();
      form.inert = true;
      try {
        await post(`${this.url}/sign`, { reading: previewed.reading, note: form.elements.note?.value ?? "" });
        location.replace(this.scene.url);
      } catch (error) {
        form.inert = false;
        dialog.close();
        this.#report(error.message);
      }
    };
    const unseen = this.scene.groups.flatMap(({ label, fields }) => {
      const count = fields.filter((field) => !field.seen).length;
      return count ? [`${label}, ${count} of ${fields.length}`] : [];
    });
    Object.assign(byId("unseen"), { textContent: `Photographs that you have not opened: ${unseen.join("; ")}.`, hidden: !unseen.length });
    dialog.showModal();
  }
}
