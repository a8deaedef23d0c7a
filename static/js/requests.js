// Keeps requests safe from accidents: double clicks, half-typed dates, an expired sign-in, and polls that get in the way.

import { csrfToken, isPlainPost, DOUBLE_SUBMIT_MS } from "./posting.js";
import { endTrouble, tellTrouble } from "./toasts.js";

const isPoll = (element) => Boolean(element?.getAttribute("hx-trigger")?.startsWith("every"));

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb === "get") detail.formData.delete("opened_with"); // too long for an address, and only a save reads it
  if (!csrfToken()) return;
  detail.headers["X-CSRFToken"] = csrfToken();
  detail.formData.delete("csrfmiddlewaretoken"); // Django would prefer it to the header
});

document.addEventListener("htmx:beforeSend", ({ detail: { xhr, elt } }) => {
  const cause = { byPoll: isPoll(elt) };
  xhr.addEventListener("error", () => tellTrouble(0, "", cause));
  xhr.addEventListener("load", () => {
    const isSentence = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
    if (xhr.status < 400) endTrouble(cause);
    else tellTrouble(xhr.status, isSentence ? xhr.responseText : "", cause);
  });
});

document.addEventListener("htmx:swapError", () => tellTrouble(500, "The page could not be updated. Reload it."));

// A form that comes back takes from the form that it replaces what the server could not know: the secrets, which are
// never sent to the browser, and whatever was entered while the request was on its way.
const UNRETURNED = "input[type=password], [data-retain]";
const secretsOf = new WeakMap(); // by form, and then by name, with those of fields that a choice has since hidden
const editsSince = new WeakMap(); // by form, the fields that were edited after it was last sent
const isBox = (field) => ["checkbox", "radio"].includes(field.type);

document.addEventListener("htmx:beforeSend", ({ detail: { elt } }) => elt.closest("form") && editsSince.set(elt.closest("form"), new Set()));
document.addEventListener("input", ({ target }) => editsSince.get(target.form)?.add(target), { capture: true });

function enterAgain(edited, form) {
  const field = [...form.elements].find(({ name, value }) => name === edited.name && (!isBox(edited) || value === edited.value));
  if (isBox(edited) && field) field.checked = edited.checked;
  else if (field && field.type !== "file") field.value = edited.value;
}

document.addEventListener("htmx:beforeSwap", ({ detail: { target, requestConfig } }) => {
  const sent = requestConfig.elt.closest("form");
  if (!sent || !target.contains(sent)) return;
  const [place, address] = [target.parentElement, sent.getAttribute("hx-post")];
  const typed = [...sent.elements].filter((field) => field.name).map((field) => [field.name, field.value]);
  const secrets = new Map([...(secretsOf.get(sent) ?? []), ...typed]);
  queueMicrotask(() => {
    const returned = [...place.querySelectorAll("form")].find((form) => form.getAttribute("hx-post") === address);
    if (!returned) return;
    secretsOf.set(returned, secrets);
    for (const field of returned.querySelectorAll(UNRETURNED)) field.value = secrets.get(field.name) ?? field.value;
    if (!sent.isConnected) for (const edited of editsSince.get(sent) ?? []) enterAgain(edited, returned);
  });
});

// The second half of a double click would do the thing again, or land on whatever the first half brought up.
const ONCE = "form button:not([type=button]), [hx-target='#dialog']:is(a, button), dialog footer button, .menu > *, td [hx-post]";
let isSpent = false;

addEventListener("click", (event) => {
  if (event.detail < 2) return void (isSpent = Boolean(event.target.closest(ONCE)));
  if (!isSpent) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

// A form marked data-unsaved asks before it is left, from its first change until it is saved.
function markUnsaved(form, isUnsaved) {
  if (form) form.dataset.unsaved = isUnsaved;
}

for (const change of ["input", "edited"]) {
  document.addEventListener(change, ({ target }) => markUnsaved(target.closest("[data-unsaved]"), true));
}
addEventListener("submit", (event) => event.defaultPrevented || markUnsaved(event.target.closest("[data-unsaved]"), false));
addEventListener("beforeunload", (event) => document.querySelector("[data-unsaved=true]") && event.preventDefault());

document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr } }) => {
  // The change is made and the next page is on its way: a second press must not make it again.
  if (xhr.getResponseHeader("HX-Redirect") || xhr.getResponseHeader("HX-Refresh")) {
    markUnsaved(document.querySelector("[data-unsaved]"), false);
    document.addEventListener("htmx:confirm", (event) => event.preventDefault(), { signal: AbortSignal.timeout(DOUBLE_SUBMIT_MS) });
  }
});

// A browser sends a half-filled date or number as empty, which would turn "until Friday" into "for ever".
addEventListener("submit", (event) => {
  const unfinished = [...event.target.elements].find((field) => field.validity?.badInput && field.offsetParent);
  if (!unfinished) return;
  event.preventDefault();
  event.stopPropagation();
  unfinished.reportValidity();
}, { capture: true });

// A plain post leaves the page, and what was typed with it, so first make sure that it will be taken.
let cleared = null;

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!isPlainPost(event) || form === cleared) return;
  event.preventDefault();
  const asking = fetch(form.getAttribute("action") ?? "", { method: "HEAD", headers: { "HX-Request": "true" } });
  const { status } = await asking.catch(() => ({ status: 0 }));
  if (status === 401) return tellTrouble(status, "Your sign-in has expired.");
  if (status === 0 || status > 500) return tellTrouble(0);
  cleared = form;
  form.requestSubmit(submitter);
  cleared = null;
});

// A poll waits while the person is in the middle of something, and leaves the keyboard's place and open sections as they were.
const PLACES = "a, button, summary, input, select, [tabindex]";
const look = (element) => `${element.tagName} ${element.getAttribute("href") ?? element.ariaLabel ?? element.textContent.trim()}`;
const alike = (sought) => [...document.querySelectorAll(PLACES)].filter((element) => look(element) === sought);

function finder(element) {
  const sought = look(element);
  const position = alike(sought).indexOf(element);
  return () => alike(sought)[position];
}

// Gives the new rows the places of the old. One that has gone leaves its place taken, so that none moves under the pointer.
function keepPlaces(old) {
  const fresh = document.getElementById(old.id);
  if (fresh?.dataset.steady !== old.dataset.steady) return;
  fresh.replaceChildren(...[...old.children].map((row) => fresh.children.namedItem(row.id) ?? retired(row)));
}

function retired(row) {
  row.classList.add("gone");
  for (const button of row.querySelectorAll("button")) button.disabled = true;
  for (const cell of row.querySelectorAll("[data-gone]")) cell.textContent = cell.dataset.gone;
  return row;
}

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!isPoll(detail.requestConfig.elt) || !detail.shouldSwap) return;
  const selection = getSelection();
  const isSelecting = !selection.isCollapsed && detail.target.contains(selection.anchorNode);
  if (isSelecting || document.querySelector(".menu:popover-open, dialog[open], :is(a, button):active")) return void (detail.shouldSwap = false);

  const focused = finder(document.activeElement);
  const sections = [...detail.target.querySelectorAll("details > summary")].map((summary) => [finder(summary), summary.parentElement.open]);
  const pointedAt = detail.target.querySelector("[data-steady]:is(:hover, :has(:focus-visible))");
  queueMicrotask(() => {
    if (pointedAt) keepPlaces(pointedAt);
    for (const [summary, open] of sections) summary()?.parentElement.toggleAttribute("open", open);
    if (document.activeElement === document.body) focused()?.focus({ preventScroll: true });
  });
});
