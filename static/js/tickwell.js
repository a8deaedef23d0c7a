// What every page needs: dialogs, menus and toasts. Pages ask for behaviour with data- attributes, never inline script.

const toasts = document.getElementById("toasts");

function raiseToasts() {
  // Only what is inside an open dialog can be clicked or read out.
  (document.querySelector("dialog[open]") ?? document.body).append(toasts);
  toasts.showPopover();
}

function toast(text, link) {
  const notice = document.getElementById("toast").content.firstElementChild.cloneNode(true);
  notice.querySelector("div").append(text, " ", link ?? "");
  toasts.replaceChildren(notice);
  raiseToasts();
}

function signInLink() {
  const link = document.createElement("a");
  link.href = document.body.dataset.signIn;
  link.target = "_blank";
  link.textContent = "Sign in again in a new tab, then carry on here.";
  return link;
}

function within(root, selector) {
  return [...(root.matches(selector) ? [root] : []), ...root.querySelectorAll(selector)];
}

let opener = null;

htmx.onLoad((root) => {
  for (const dialog of within(root, "dialog[data-open]")) {
    dialog.showModal();
    dialog.querySelector("[aria-invalid=true], [autofocus], .body :is(input:not([type=hidden]), select, textarea)")?.focus();
    dialog.addEventListener("close", () => {
      if ("reload" in dialog.dataset) location.reload();
      opener?.focus();
      dialog.remove();
    });
  }
  for (const select of within(root, "select[data-device-zone]")) {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    if (select.value === "UTC" && [...select.options].some((option) => option.value === zone)) select.value = zone;
  }
  for (const tab of within(root, ".tabs > [aria-current]")) {
    tab.parentElement.scrollLeft += Math.max(0, tab.getBoundingClientRect().right - tab.parentElement.getBoundingClientRect().right);
  }
  for (const notice of within(root, "#toasts .notice")) {
    raiseToasts();
    if (!notice.matches(".bad")) setTimeout(() => notice.remove(), 6000);
  }
});

document.addEventListener("click", ({ target }) => {
  target.closest("[data-close]")?.closest("dialog").close();
  target.closest("[data-dismiss]")?.closest(".notice").remove();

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

document.addEventListener("htmx:configRequest", ({ detail }) => {
  // Read afresh each time, because signing in again in another tab changes it.
  const token = document.cookie.match(/(?:^|; )tickwell_csrf=([^;]+)/)?.[1];
  if (token) detail.headers["X-CSRFToken"] = token;
});

// A form marked data-unsaved asks before it is left, from its first change until it is saved.
function markUnsaved(form, isUnsaved) {
  if (form) form.dataset.unsaved = isUnsaved;
}

for (const change of ["input", "edited"]) {
  document.addEventListener(change, ({ target }) => markUnsaved(target.closest("[data-unsaved]"), true));
}
document.addEventListener("submit", (event) => event.defaultPrevented || markUnsaved(event.target.closest("[data-unsaved]"), false));
addEventListener("beforeunload", (event) => document.querySelector("[data-unsaved=true]") && event.preventDefault());

document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr } }) => {
  // The change is made and the next page is on its way: a second click must not make it again.
  if (xhr.getResponseHeader("HX-Redirect") || xhr.getResponseHeader("HX-Refresh")) {
    markUnsaved(document.querySelector("[data-unsaved]"), false);
    const hold = (event) => event.preventDefault();
    document.addEventListener("htmx:confirm", hold);
    addEventListener("pagehide", () => document.removeEventListener("htmx:confirm", hold), { once: true });
  }
});

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const isSentence = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  toast(isSentence ? xhr.responseText : `That didn't work (error ${xhr.status}). Try again.`, xhr.status === 401 ? signInLink() : null);
});

document.addEventListener("htmx:sendError", () => toast("Tickwell can't be reached. Check your connection and try again."));
