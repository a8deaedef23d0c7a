// What the designer needs beyond htmx: redrawing a form that is being typed in, and text boxes that hold chips.

import "./designer_preview.js";
import "./designer_undo.js";

const designer = document.getElementById("designer");
const BOX = "[role=textbox]";

// Redrawing. Each change is saved and the page comes back whole, while the person has gone on to the next field.

const touched = new Set(); // inputs that were edited after the last request was sent
let typing = null; // the input whose text has not been sent yet

function isInUse(element) {
  return touched.has(element) || element === typing;
}

function isSameKind(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return false;
  if (old.nodeType !== Node.ELEMENT_NODE) return true;
  return old.id === fresh.id && ["hx-get", "hx-post", "type"].every((name) => old.hasAttribute(name) === fresh.hasAttribute(name));
}

function morphChildren(parent, source) {
  let next = parent.firstChild;
  for (const fresh of [...source.childNodes]) {
    let old = next;
    while (old && !isSameKind(old, fresh)) old = fresh.id ? old.nextSibling : null;
    if (!old) {
      parent.insertBefore(fresh, next);
      continue;
    }
    // What stands before it gives way, since moving an element would take the focus from it.
    while (next !== old) {
      const passed = next;
      next = next.nextSibling;
      passed.remove();
    }
    morph(old, fresh);
    next = old.nextSibling;
  }
  while (next) {
    const surplus = next;
    next = next.nextSibling;
    surplus.remove();
  }
}

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  const box = old.matches(".text-box > input") ? old.previousElementSibling : old;
  const shown = isInUse(box) ? old : fresh;
  const { value, checked } = shown;
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (old.matches(BOX)) {
    if (!isInUse(old) && textOf(old) !== textOf(fresh)) old.replaceChildren(...fresh.childNodes);
  } else if (old.dataset.wanted && !fresh.firstElementChild) {
    // The last output stays in view until the next has come.
  } else if (!old.matches("textarea") && !(old.matches("select") && old.isEqualNode(fresh))) {
    morphChildren(old, fresh);
  }
  if (old.matches("input, select, textarea") && old.value !== value) old.value = value;
  if (old.type === "checkbox") old.checked = checked;
}

function focusWhatIsAsked() {
  const asked = document.getElementById(document.getElementById("designer-bar").dataset.focus);
  if (!asked || typing) return;
  const input = asked.matches("[tabindex], a, button, input") ? asked : asked.querySelector(`input:not([type=hidden]), select, ${BOX}`);
  input?.focus({ preventScroll: true });
  input?.scrollIntoView({ block: "nearest" });
}

htmx.defineExtension("morph", {
  handleSwap(style, target, fragment) {
    if (style !== "morph") return false;
    const focused = document.activeElement;
    morphChildren(target, fragment);
    if (!focused.isConnected) document.getElementById(focused.id)?.focus();
    if (!typing?.isConnected) typing = null;
    focusWhatIsAsked();
    return [...target.children];
  },
});

// Saying whether the draft is saved. The body carries this, because htmx watches the designer's own attributes.

let requests = 0;
let failed = false;

function showState() {
  document.body.dataset.draft = requests ? "busy" : failed ? "failed" : typing ? "typing" : "idle";
  document.body.toggleAttribute("data-typing", Boolean(typing));
}

designer.addEventListener("input", ({ target }) => {
  touched.add(target);
  if (!target.matches("select, [type=checkbox]")) typing = target;
  if (target.matches(BOX)) target.nextElementSibling.value = textOf(target);
  showState();
});

designer.addEventListener("change", ({ target }) => target === typing && (typing = null), { capture: true });

designer.addEventListener("focusout", ({ target }) => {
  if (target !== typing) return;
  if (target.matches(BOX)) return commit(target);
  typing = null; // the text is back to what it was, so no change is coming
  showState();
});

designer.addEventListener("htmx:beforeSend", ({ detail: { xhr, requestConfig } }) => {
  const saves = requestConfig.verb === "post";
  if (saves) touched.clear();
  requests += 1;
  showState();
  xhr.addEventListener("loadend", () => {
    requests -= 1;
    if (saves || requestConfig.target === designer) failed = xhr.status !== 200;
    showState();
  });
});

designer.addEventListener("htmx:configRequest", ({ detail }) => {
  // Only a save needs the whole form.
  if (detail.verb === "get") for (const name of [...detail.formData.keys()]) if (name !== "edition") detail.formData.delete(name);
});

// Pressing a button ends the typing, whose save could move the button from under the pointer before it is released.
let released = null;

document.addEventListener("pointerdown", () => {
  released = new Promise((resolve) => {
    document.addEventListener("pointerup", resolve, { once: true });
    setTimeout(resolve, 600); // a list that drops down keeps the release to itself
  }).then(() => (released = null));
});

designer.addEventListener("htmx:confirm", (event) => {
  if (!released || !event.detail.triggeringEvent?.target.matches(`input, textarea, ${BOX}`)) return;
  event.preventDefault();
  released.then(() => event.detail.issueRequest(true));
});

addEventListener("beforeunload", (event) => typing && event.preventDefault());

// Text boxes. The text, with each chip as its expression, is kept in the hidden input beside the box.

let caret = null;
let insertingInto = null;

function textOf(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeName === "BR") return node.nextSibling ? "\n" : "";
  return node.dataset.source ?? [...node.childNodes].map(textOf).join("");
}

function commit(box) {
  box.dispatchEvent(new Event("change", { bubbles: true }));
}

function insert(box, { dataset: { insert: expression }, textContent: label }) {
  let inserted = document.createTextNode(expression);
  if (!("bare" in box.dataset)) {
    inserted = Object.assign(document.createElement("span"), { className: "chip", contentEditable: "false", textContent: label });
    inserted.dataset.source = `{{ ${expression} }}`;
  }
  const range = caret && box.contains(caret.commonAncestorContainer) ? caret : null;
  box.querySelector(":scope > br:last-child")?.remove();
  range?.deleteContents();
  range ? range.insertNode(inserted) : box.append(inserted);
  box.focus();
  getSelection().collapse(inserted.parentNode, [...inserted.parentNode.childNodes].indexOf(inserted) + 1);
  box.dispatchEvent(new Event("input", { bubbles: true }));
  commit(box);
}

function noteCaret() {
  const selection = getSelection();
  const range = selection.rangeCount ? selection.getRangeAt(0) : null;
  const around = range?.commonAncestorContainer;
  const element = around?.nodeType === Node.ELEMENT_NODE ? around : around?.parentElement;
  if (element?.closest(BOX) && !element.closest(".chip")) caret = range.cloneRange();
}

document.addEventListener("selectionchange", noteCaret);
for (const type of ["input", "keyup", "pointerdown"]) designer.addEventListener(type, noteCaret);

designer.addEventListener("click", ({ target }) => {
  insertingInto = target.closest(".text-box")?.querySelector(BOX) ?? insertingInto;
  const item = target.closest("[data-insert]");
  if (item) insert(insertingInto, item);
});

designer.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || !event.target.matches(`${BOX}:not([aria-multiline])`)) return;
  event.preventDefault();
  commit(event.target);
});

showState();
designer.querySelector(".node[aria-current]")?.scrollIntoView({ block: "nearest" });
focusWhatIsAsked();
