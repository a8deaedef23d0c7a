// Formulas in the designer's text boxes: completion, and the notes that the server writes for what is typed.

import { csrfToken } from "./posting.js";

const designer = document.getElementById("designer");
const BOX = ".text-box > [role=textbox]";
const PAUSE_MS = 300;
const MAX_COMPLETIONS = 50;

const textOf = (box) => box.nextElementSibling.value;
const isFormula = (box) => /^=(?!=)/.test(textOf(box));
const notesOf = (box) => box.parentElement.querySelector(".formula-notes");

// Notes. The page is redrawn without them after each save, so they are kept here, by the box's id.

let step = null; // the open step's form, to which all that follows belongs
let notes = new Map();
let choices = null; // the names and functions that complete
let stale = true; // the draft may have changed since the server was last asked
let asking = false;
let pause;

function draw() {
  for (const box of designer.querySelectorAll(BOX)) {
    box.parentElement.classList.toggle("formula", isFormula(box));
    const html = notes.get(box.id)?.html ?? "";
    const place = notesOf(box);
    if (place.shown !== html || Boolean(html) !== place.hasChildNodes()) place.innerHTML = place.shown = html;
  }
}

function isWorthAsking(box) {
  return isFormula(box) || (/[-+*/^&×(<>=]| x /.test(textOf(box)) && !textOf(box).includes("\n"));
}

async function ask() {
  const boxes = [...designer.querySelectorAll(BOX)];
  for (const box of boxes) if (!isWorthAsking(box)) notes.delete(box.id);
  const due = boxes.filter((box) => isWorthAsking(box) && (stale || notes.get(box.id)?.text !== textOf(box)));
  draw();
  if (asking || !due.length) return;
  const [asked, texts] = [step, due.map(textOf)];
  const body = new URLSearchParams({ at: document.getElementById("at").value, choices: stale || !choices ? "yes" : "" });
  for (const box of due) {
    body.append("box", box.id);
    body.append("text", textOf(box));
    body.append("flags", `${box.dataset.perRecord === "True" ? "record" : ""} ${"bare" in box.dataset ? "condition" : ""}`);
  }
  [asking, stale] = [true, false];
  const reply = await fetch(notesOf(due[0]).dataset.url, { method: "POST", body, headers: { "X-CSRFToken": csrfToken() } })
    .then((response) => response.json())
    .catch(() => ({}));
  asking = false;
  if (asked === step) {
    const unanswered = (box) => (isFormula(box) ? '<p class="help">Its results can\'t be shown just now.</p>' : "");
    due.forEach((box, at) => notes.set(box.id, { text: texts[at], html: reply.notes?.[box.id] ?? unanswered(box) }));
    const isFirst = !choices;
    if (reply.names) choices = reply;
    if (isFirst && document.activeElement.matches(BOX)) complete(document.activeElement);
  }
  ask();
}

function redrawn() {
  const open = designer.querySelector("form");
  if (open !== step) [step, notes, choices] = [open, new Map(), null];
  stale = true;
  if (completing?.box.isConnected) select(completing.chosen);
  else close();
  ask();
}

// Editing. A formula has no chips, so a place in it is a number of characters.

function caretIn(box) {
  const selection = getSelection();
  if (!selection.rangeCount || !box.contains(selection.focusNode)) return null;
  const before = new Range();
  before.setStart(box, 0);
  before.setEnd(selection.focusNode, selection.focusOffset);
  return before.toString().length;
}

function write(box, text, caret = text.length) {
  box.textContent = text;
  box.focus();
  getSelection().collapse(box.firstChild, caret);
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

function commit(box) {
  close();
  box.dispatchEvent(new Event("change", { bubbles: true }));
}

// Completion

const list = Object.assign(document.createElement("div"), { id: "completions", className: "completions", role: "listbox", tabIndex: 0, hidden: true });
list.ariaLabel = "Fields and functions";
designer.after(list);

let completing = null;

// What is being typed before the caret: a field from its [, or else a word. Within quotation marks there is nothing.
function begunIn(before) {
  const last = [...before.matchAll(/"[^"]*"?|(?:[\p{L}_][\p{L}\p{N}_.]*)?\[[^\]]*\]?|[\p{L}\p{N}_.]+|[^]/gu)].at(-1)?.[0] ?? "";
  return /^[\p{L}_[][^\]]*$/u.test(last) ? last : "";
}

function matching(box, begun) {
  const names = choices.names[box.dataset.perRecord].filter(([text]) => !/^\w+\(/.test(text));
  const all = [
    ...names.filter(([text]) => text.startsWith("[")).map(([text]) => ({ text, title: text, hint: "" })),
    ...choices.functions.map(([name, usage, hint]) => ({ text: usage.endsWith("()") ? usage : `${name}(`, title: usage, hint })),
    ...names.filter(([text]) => !text.startsWith("[")).map(([text, hint]) => ({ text, title: text, hint })),
  ];
  const plain = (text) => text.toLowerCase().replace(/^\[@?/, "");
  const wanted = plain(begun);
  const possible = begun.startsWith("[") ? all.filter(({ text }) => text.includes("[")) : all;
  const rank = ({ text, hint }) => {
    if (plain(text).replace(/[(\]]$/, "") === wanted) return 0;
    if (plain(text).startsWith(wanted)) return 1;
    const isName = !text.includes("(") && wanted.length > 1;
    return isName && `${text} ${hint}`.toLowerCase().includes(wanted) ? 2 : null;
  };
  return possible.filter((each) => rank(each) !== null).sort((one, other) => rank(one) - rank(other));
}

function complete(box) {
  const caret = isFormula(box) && choices && !box.querySelector(".chip") ? caretIn(box) : null;
  const begun = caret === null ? "" : begunIn(textOf(box).slice(0, caret));
  const found = begun && !/^(true|false)$/i.test(begun) ? matching(box, begun).slice(0, MAX_COMPLETIONS) : [];
  if (!found.length || found[0].text === begun) return close();
  completing = { box, found, start: caret - begun.length, end: caret };
  list.replaceChildren(
    ...found.map(({ title, hint }, at) => {
      const option = Object.assign(document.createElement("div"), { id: `completion-${at}`, role: "option" });
      option.append(Object.assign(document.createElement("b"), { textContent: title }), hint);
      return option;
    }),
  );
  list.hidden = false;
  select(0);
}

function select(at) {
  const { box, found } = completing;
  completing.chosen = (at + found.length) % found.length;
  [...list.children].forEach((option, index) => (option.ariaSelected = index === completing.chosen));
  box.setAttribute("aria-controls", list.id);
  box.setAttribute("aria-activedescendant", list.children[completing.chosen].id);
  position();
  list.children[completing.chosen].scrollIntoView({ block: "nearest" });
}

function position() {
  if (!completing) return;
  const { left, top, bottom } = completing.box.getBoundingClientRect();
  const fitsBelow = bottom + list.offsetHeight < innerHeight;
  list.style.left = `${Math.max(8, Math.min(left, innerWidth - list.offsetWidth - 8))}px`;
  list.style.top = `${fitsBelow ? bottom + 2 : top - list.offsetHeight - 2}px`;
}

function close() {
  for (const name of ["aria-controls", "aria-activedescendant"]) completing?.box.removeAttribute(name);
  completing = null;
  list.hidden = true;
}

function take(at) {
  const { box, found, start, end } = completing;
  const [text, taken] = [textOf(box), found[at].text];
  const rest = text.slice(start, end).includes("[") ? /^[^[\]"(),;]*\]/ : taken.endsWith("(") ? /^\w*\(/ : /^\w*/;
  write(box, text.slice(0, start) + taken + text.slice(end).replace(rest, ""), start + taken.length);
}

let untouched = null; // a box that held only its = when it got the focus

designer.addEventListener("focusin", ({ target }) => (untouched = target.matches(BOX) && textOf(target) === "=" ? target : null));

designer.addEventListener("input", ({ target }) => {
  if (!target.matches(BOX)) return;
  queueMicrotask(() => {
    // People type or paste the = by habit, and a second one would make it text.
    const isDoubled = untouched === target && textOf(target).startsWith("==");
    untouched = null;
    if (isDoubled) return write(target, textOf(target).slice(1));
    complete(target);
    target.parentElement.classList.toggle("formula", isFormula(target));
    clearTimeout(pause);
    pause = setTimeout(ask, choices ? PAUSE_MS : 0);
  });
});

designer.addEventListener(
  "keydown",
  (event) => {
    if (event.target !== completing?.box || event.shiftKey) return;
    const { chosen } = completing;
    const acts = { ArrowDown: () => select(chosen + 1), ArrowUp: () => select(chosen - 1), Tab: () => take(chosen), Enter: () => take(chosen), Escape: close };
    if (["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) close();
    if (!(event.key in acts)) return;
    event.preventDefault();
    event.stopPropagation();
    acts[event.key]();
  },
  { capture: true },
);

list.addEventListener("mousedown", (event) => {
  event.preventDefault(); // the box keeps the focus
  const option = event.target.closest("[role=option]");
  if (option) take([...list.children].indexOf(option));
});

addEventListener("scroll", position, { capture: true });
designer.addEventListener("pointerdown", close);

// Above the box: what the function around the caret takes, with the value that is being typed in bold.

const usage = Object.assign(document.createElement("div"), { className: "usage", hidden: true, ariaHidden: true });
list.after(usage);

function showUsage() {
  const box = document.activeElement;
  const before = box.matches(BOX) && isFormula(box) ? textOf(box).slice(0, caretIn(box) ?? 0).replace(/"[^"]*"?|\[[^\]]*\]?/g, "") : "";
  const calls = [];
  for (const [sign, name] of before.matchAll(before.includes(";") ? /(\w*)\(|[);]/g : /(\w*)\(|[),]/g)) {
    if (name !== undefined) calls.push({ name: name.toUpperCase(), position: 0 });
    else if (sign === ")") calls.pop();
    else if (calls.length) calls.at(-1).position += 1;
  }
  const call = calls.findLast(({ name }) => name);
  const parts = choices?.functions.find(([name]) => name === call?.name)?.[1].split(/(\(|, |\))/);
  usage.hidden = !parts;
  if (!parts) return;
  const bold = Math.min(2 + 2 * call.position, parts.length - 3);
  usage.replaceChildren(...parts.map((part, at) => (at === bold ? Object.assign(document.createElement("b"), { textContent: part }) : part)));
  const { left, top } = box.getBoundingClientRect();
  usage.style.left = `${Math.max(8, Math.min(left, innerWidth - usage.offsetWidth - 8))}px`;
  usage.style.top = `${top - usage.offsetHeight - 4}px`;
}

for (const type of ["selectionchange", "focusout", "scroll"]) document.addEventListener(type, showUsage, { capture: true });

// Buttons: Insert, which in a formula inserts its spelling and not a chip, and those in the notes.

let left = { box: null, caret: null }; // where the caret was when a box was last left
let inserting = null;

// A formula that gets the focus by key or from the server is typed on at its end, and not in front of its =.
designer.addEventListener("focusin", ({ target }) => {
  if (target.matches(BOX) && isFormula(target) && !caretIn(target)) getSelection().collapse(target, target.childNodes.length);
});

designer.addEventListener("focusout", ({ target }) => {
  if (target.matches(BOX)) left = { box: target, caret: caretIn(target) };
  close();
});

designer.addEventListener(
  "click",
  (event) => {
    const box = (inserting = event.target.closest(".text-box")?.querySelector(BOX) ?? inserting);
    const { insert, formula, keepText } = event.target.closest("button")?.dataset ?? {};
    if (!box?.isConnected) return;
    const spelling = insert && isFormula(box) && choices?.names[box.dataset.perRecord].find((name) => name[2] === insert)?.[0];
    if (spelling) {
      const text = textOf(box);
      const at = (left.box === box && left.caret) || text.length;
      event.stopPropagation();
      event.target.closest("[popover]").hidePopover();
      write(box, text.slice(0, at) + spelling + text.slice(at), at + spelling.length);
      close();
    } else if (formula || keepText !== undefined) {
      write(box, formula ?? `'${textOf(box)}`);
      commit(box);
    }
  },
  { capture: true },
);

designer.addEventListener("htmx:afterSwap", redrawn);
redrawn();
