// What every page needs: dialogs, menus and toasts. Pages ask for behaviour with data- attributes, never inline script.

import "./filters.js";
import "./requests.js";
import "./uploads.js";
import { raiseToasts } from "./toasts.js";

function within(root, selector) {
  return [...(root.matches(selector) ? [root] : []), ...root.querySelectorAll(selector)];
}

const FIRST_FOCUS = [".edit-conflict", "[aria-invalid=true]", "[autofocus]", ".body :is(input:not([type=hidden]), select, textarea)"];
const pageAbove = document.getElementById("dialog")?.dataset.pageAbove; // of a dialog opened by its own address
let opener = null;

function browsersNameFor(timeZone) {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return null; // a zone that is newer than the browser
  }
}

htmx.onLoad((root) => {
  for (const dialog of within(root, "dialog[data-open]")) {
    dialog.showModal();
    FIRST_FOCUS.map((selector) => dialog.querySelector(selector)).find(Boolean)?.focus();
    dialog.addEventListener("close", () => {
      if (pageAbove) location.replace(pageAbove);
      else if ("reload" in dialog.dataset) location.reload();
      opener?.focus();
      dialog.remove();
      raiseToasts();
    });
    raiseToasts();
  }
  for (const select of within(root, "select[data-device-zone]")) {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    // Browsers give some zones by an old name, as Asia/Calcutta for Asia/Kolkata.
    const offered = [...select.options].map((option) => option.value);
    const match = offered.includes(zone) ? zone : offered.find((name) => browsersNameFor(name) === zone);
    if (select.value === "UTC" && match) select.value = match;
  }
  for (const tab of within(root, ".tabs > [aria-current]")) {
    tab.parentElement.scrollLeft += Math.max(0, tab.getBoundingClientRect().right - tab.parentElement.getBoundingClientRect().right);
  }
});

// A reply that empties the place of dialogs takes the toasts away with the dialog that held them, and one may bring a toast.
document.addEventListener("htmx:afterSwap", ({ target }) => ["dialog", "toasts"].includes(target.id) && raiseToasts());

document.addEventListener("click", ({ target }) => {
  target.closest("[data-close]")?.closest("dialog").close();

  const menu = target.closest(".menu > :is(a, button)")?.parentElement;
  menu?.hidePopover();
  const button = target.closest("[hx-target='#dialog']:is(a, button)");
  if (button && !button.closest("dialog")) opener = menu?.previousElementSibling ?? button;

  for (const box of document.querySelectorAll(`[name="${target.dataset.chooseAll}"]`)) box.checked = target.checked;

  const copy = target.closest("[data-copy]");
  if (copy) {
    const source = document.getElementById(copy.dataset.copy);
    source.select();
    navigator.clipboard?.writeText(source.value).then(() => (copy.lastChild.textContent = "Copied"));
  }
});

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const items = [...document.querySelectorAll(".menu:popover-open > :is(a, button)")];
  if (!step || !items.length) return;
  event.preventDefault();
  items.at((items.indexOf(document.activeElement) + step) % items.length).focus();
});
