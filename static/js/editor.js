// The schedule editor's form is never replaced, so this keeps it in step with what is chosen and with what is wrong.

const editor = document.getElementById("editor");
const all = (selector, root = editor) => [...root.querySelectorAll(selector)];
const named = (name) => editor.querySelector(`[name="${CSS.escape(name)}"]`);

function showChosenParts() {
  const chosen = new Set(all("select, input:checked").map(({ name, value }) => `${name}=${value}`));
  for (const part of all("[data-when]")) {
    const { when, is, isNot } = part.dataset;
    const isChosen = (is ?? isNot).split(" ").some((value) => chosen.has(`${when}=${value}`));
    part.toggleAttribute("data-shown", is === undefined ? !isChosen : isChosen);
  }
  for (const unit of all("[data-unit]")) unit.textContent = unit.dataset.unit + (Number(unit.previousElementSibling.value) === 1 ? "" : "s");
}

function keepOnlyOnceAlone(box) {
  const [once, ...rows] = all("input", box.closest(".frequency"));
  if (box === once) for (const row of rows) row.checked = false;
  once.checked = !rows.some((row) => row.checked);
}

const fieldOf = (rule, name) => rule.querySelector(`[name$="-${name}"]`);
const isOnce = (rule) => rule.querySelector(".frequency [value=once]").checked && rule.querySelector(".tabs [value=simple]").checked;
const usesFrom = (rule) => isOnce(rule) && fieldOf(rule, "simple-once").value === "from";

// What the person has set stays. Anything else may be given the value that suits their latest choice.
const touched = new WeakSet();

function suggestFor(box) {
  const rule = box.closest(".rule");
  const [once, times] = [fieldOf(rule, "simple-once"), fieldOf(rule, "simple-times")];
  const hasDays = all(".frequency :is([value=days], [value=weeks], [value=months]):checked", rule).length > 0;
  if (box.value === "times" && box.checked && !box.defaultChecked && !touched.has(times.closest(".frequency-row"))) {
    times.value = hasDays ? "at" : "repeat";
  }
  if (isOnce(rule) && !fieldOf(rule, "simple-once_at").value) once.value = all(".rule").length > 1 ? "own" : "from";
}

function suggestClosedDays() {
  const policy = named("on_closed_day");
  const wasOpenedWith = (select) => select.querySelector("[selected]")?.value;
  if (touched.has(policy) || wasOpenedWith(named("calendar")) || wasOpenedWith(policy) !== "run") return;
  policy.value = named("calendar").value ? "skip" : "run";
}

function offerCalendars(list) {
  const select = named("calendar");
  const offered = new Set([...select.options].map(({ value }) => value));
  select.append(...[...list.options].filter(({ value }) => !offered.has(value)));
}

// From holds back every rule, so a lone Only Once takes its date with it when another rule joins it.
function giveOwnDate(rule) {
  if (usesFrom(rule)) {
    fieldOf(rule, "simple-once_at").value = named("from_date").value;
    named("from_date").value = named("from_date").value.replace(/T.*/, "T00:00");
    startDateIsLent = true;
  }
  fieldOf(rule, "simple-once").value = "own";
}

function switchToICal({ dataset, value }) {
  const rule = named(dataset.switch).closest(".rule");
  const expression = fieldOf(rule, "ical-expression");
  rule.querySelector(".tabs [value=ical]").checked = true;
  expression.value = value;
  rulesEdited();
  expression.focus();
}

// Only Once on the start date needs one. If the person never touched it, it goes again with Only Once: it would hold back a repeat.
let startDateIsLent = false;

function lendStartDate() {
  const [whenStarted, onDate] = all("[name=from_choice]");
  const needed = all(".rule").some(usesFrom);
  if (needed && whenStarted.checked) onDate.checked = startDateIsLent = true;
  if (!needed && startDateIsLent) [whenStarted.checked, startDateIsLent] = [true, false];
  whenStarted.disabled = needed;
}

let loneRule = null;

function rulesChanged() {
  const rules = all(".rule");
  if (rules.length > 1 && rules.includes(loneRule)) giveOwnDate(loneRule);
  loneRule = rules.length === 1 ? rules[0] : null;
  rules.forEach((rule, index) => {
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
    const offer = link.parentElement.querySelector("[data-switch]");
    if (offer) message.append(" ", offer.cloneNode(true));
    const field = control.closest(".field");
    field.insertBefore(message, field.querySelector(":scope > .help"));
    control.ariaInvalid = "true";
    control.setAttribute("aria-errormessage", message.id);
  }
}

editor.addEventListener("input", ({ target }) => {
  touched.add(target.closest(".frequency-row") ?? target);
  if (target.closest(".frequency")) {
    keepOnlyOnceAlone(target);
    suggestFor(target);
  }
  if (target.name === "calendar") suggestClosedDays();
  if (target.name.startsWith("from_")) startDateIsLent = false;
  editor.querySelector("#passing .good")?.remove();
  lendStartDate();
  showChosenParts();
});

editor.addEventListener("click", ({ target }) => {
  const link = target.closest("[data-control]");
  if (link) named(link.dataset.control)?.focus();
  if (target.matches("[data-switch]")) switchToICal(target);
  if (target.closest("[data-remove]")) {
    target.closest(".rule").remove();
    document.getElementById("add-rule").focus();
    rulesEdited();
  }
  if (target.closest("[data-remove-dependency]")) {
    target.closest(".dependency").remove();
    document.getElementById("add-dependency").focus();
    rulesEdited();
  }
});

htmx.onLoad((root) => {
  if (root === document.body) rulesChanged();
  if (root.matches(".rule:last-child, .dependency")) rulesEdited();
  if (root.id === "calendars") offerCalendars(root);
  if (root.id === "faults") markFaults();
});
