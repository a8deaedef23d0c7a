// The schedule editor's form is never replaced, so this keeps it in step with what is chosen and with what is wrong.

const editor = document.getElementById("editor");
const all = (selector, root = editor) => [...root.querySelectorAll(selector)];
const named = (name) => editor.querySelector(`[name="${CSS.escape(name)}"]`);

function showChosenParts() {
  const chosen = new Set(all("select, input:checked").map(({ name, value }) => `${name}=${value}`));
  for (const part of all("[data-when]")) {
    const { when, is } = part.dataset;
    part.toggleAttribute("data-shown", is.split(" ").some((value) => chosen.has(`${when}=${value}`)));
  }
}

function keepOnlyOnceAlone(box) {
  const [once, ...rows] = all("input", box.closest(".frequency"));
  if (box === once) for (const row of rows) row.checked = false;
  once.checked = !rows.some((row) => row.checked);
}

// Only Once needs a start date. If the person never touched it, it goes again with Only Once: it would hold back a repeat.
let startDateIsLent = false;

function lendStartDate() {
  const [whenStarted, onDate] = all("[name=from_choice]");
  const needed = all(".frequency [value=once]:checked").some((box) => box.closest(".rule").querySelector(".tabs [value=simple]:checked"));
  if (needed && whenStarted.checked) onDate.checked = startDateIsLent = true;
  if (!needed && startDateIsLent) [whenStarted.checked, startDateIsLent] = [true, false];
  whenStarted.disabled = needed;
}

function rulesChanged() {
  all(".rule").forEach((rule, index) => {
    rule.ariaLabel = rule.querySelector("h3").textContent = `Rule ${index + 1}`;
    rule.querySelector("[data-remove]").ariaLabel = `Remove rule ${index + 1}`;
  });
  lendStartDate();
  showChosenParts();
  htmx.trigger("#preview", "redraw");
}

function rulesEdited() {
  htmx.trigger(editor, "edited");
  rulesChanged();
}

function markFaults() {
  for (const list of all(".errorlist")) list.remove();
  for (const control of all("[aria-invalid]")) control.ariaInvalid = null;
  for (const link of all("#faults [data-control]")) {
    const control = named(link.dataset.control);
    if (!control) continue; // its rule has just been removed
    const message = Object.assign(document.createElement("p"), { className: "errorlist", id: `${control.name}-error`, ariaLive: "polite" });
    message.textContent = link.nextElementSibling.textContent;
    const field = control.closest(".field");
    field.insertBefore(message, field.querySelector(":scope > .help"));
    control.ariaInvalid = "true";
    control.setAttribute("aria-errormessage", message.id);
  }
}

editor.addEventListener("input", ({ target }) => {
  if (target.closest(".frequency")) keepOnlyOnceAlone(target);
  if (target.name.startsWith("from_")) startDateIsLent = false;
  editor.querySelector("#passing .good")?.remove();
  lendStartDate();
  showChosenParts();
});

editor.addEventListener("click", ({ target }) => {
  const link = target.closest("[data-control]");
  if (link) named(link.dataset.control)?.focus();
  if (target.closest("[data-remove]")) {
    target.closest(".rule").remove();
    document.getElementById("add-rule").focus();
    rulesEdited();
  }
});

htmx.onLoad((root) => {
  if (root === document.body) rulesChanged();
  if (root.matches(".rule:last-child")) rulesEdited();
  if (root.id === "faults") markFaults();
});
