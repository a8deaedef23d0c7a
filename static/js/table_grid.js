// The grid of a table's rows: the keys of a spreadsheet, pasting a block of cells, and the list of what was changed.

import { readCells, writeCells } from "./clipboard_cells.js";

const grid = () => document.getElementById("table-grid");
const rows = () => [...grid().querySelector("tbody").rows];
const cellsOf = (row) => [...row.querySelectorAll("textarea")];
const isCell = (element) => element.matches?.("#table-grid textarea");
const stored = (cell) => cell.dataset.stored ?? cell.defaultValue;
const isDeleted = (row) => row.querySelector("[data-delete]").ariaPressed === "true";
const isBlank = (row) => !row.dataset.id && cellsOf(row).every((cell) => !cell.value.trim());
const counted = (count) => `${count.toLocaleString("en")} row${count === 1 ? "" : "s"}`;

function addRow() {
  return grid().querySelector("tbody").appendChild(grid().querySelector("template").content.firstElementChild.cloneNode(true));
}

function editOf(row) {
  const changed = cellsOf(row).filter((cell) => cell.classList.toggle("edited", cell.value !== stored(cell)));
  const edit = { id: Number(row.dataset.id) || null, delete: isDeleted(row) };
  if (isBlank(row) || (edit.delete ? !edit.id : !changed.length)) return [];
  return [{ ...edit, cells: Object.fromEntries(changed.map((cell) => [cell.dataset.column, cell.value])) }];
}

// There is always an empty row to type in. A search would replace the grid, so it waits until all is saved.
function update() {
  if (!rows().length || !isBlank(rows().at(-1))) addRow();
  const form = grid();
  const edits = rows().flatMap(editOf);
  const state = form.querySelector(".grid-state");
  state.dataset.hint ??= state.textContent;
  const said = edits.length ? `${counted(edits.length)} not saved yet` : state.dataset.hint;
  if (state.textContent !== said) state.textContent = said;
  form.elements.edits.value = JSON.stringify(edits);
  form.dataset.unsaved = edits.length > 0;
  for (const waiting of document.querySelectorAll(".search input, #table-import")) waiting.disabled = edits.length > 0;
}

function enter(cell) {
  cell?.focus();
  cell?.select();
}

function neighbour(cell, down, right) {
  const row = rows()[cell.closest("tr").sectionRowIndex + down];
  return row && cellsOf(row)[cell.closest("td").cellIndex + right];
}

// The arrows move within a cell's text until they reach its edge, or between cells while all of it is selected.
function targetOf({ target: cell, key, shiftKey, ctrlKey, metaKey }) {
  const { value, selectionStart: start, selectionEnd: end } = cell;
  const isWhole = start === 0 && end === value.length;
  if (key === "Enter") return neighbour(cell, shiftKey ? -1 : 1, 0) ?? cell;
  if (key === "Tab") return shiftKey ? null : neighbour(cell, 0, 1) ?? (!cell.closest("tr").dataset.id && neighbour(cell, 1, -cell.closest("td").cellIndex));
  if (shiftKey) return null;
  const far = ctrlKey || metaKey;
  const [above, below] = [cell.closest("tr").sectionRowIndex, rows().length - 1 - cell.closest("tr").sectionRowIndex];
  if (key === "ArrowUp" && (isWhole || !value.slice(0, start).includes("\n"))) return neighbour(cell, far ? -above : -1, 0);
  if (key === "ArrowDown" && (isWhole || !value.slice(end).includes("\n"))) return neighbour(cell, far ? below : 1, 0);
  if (key === "ArrowLeft" && (isWhole || end === 0)) return neighbour(cell, 0, -1);
  if (key === "ArrowRight" && (isWhole || start === value.length)) return neighbour(cell, 0, 1);
  if (key === "PageUp") return neighbour(cell, -Math.min(10, above), 0);
  if (key === "PageDown") return neighbour(cell, Math.min(10, below), 0);
  return null;
}

document.addEventListener("keydown", (event) => {
  const { target: cell, key } = event;
  if (key === "s" && (event.ctrlKey || event.metaKey) && !document.querySelector("dialog[open]")) grid().requestSubmit();
  else if (!isCell(cell) || event.isComposing) return;
  else if (key === "F2") cell.setSelectionRange(cell.value.length, cell.value.length);
  else if (key === "Enter" && event.altKey) type(cell, () => cell.setRangeText("\n", cell.selectionStart, cell.selectionEnd, "end"));
  else if (key === "Escape") type(cell, () => (cell.value = stored(cell)));
  else if (targetOf(event)) enter(targetOf(event));
  else return;
  event.preventDefault();
});

function type(cell, change) {
  change();
  cell.dispatchEvent(new Event("input", { bubbles: true }));
}

function clearFault(cell) {
  cell.removeAttribute("aria-invalid");
  cell.removeAttribute("aria-description");
  cell.nextElementSibling?.remove();
}

// On the window, so that it has the last word on whether the form is unsaved.
addEventListener("input", ({ target }) => {
  if (!isCell(target)) return;
  clearFault(target);
  update();
});

document.addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text/plain");
  if (!isCell(event.target) || !/[\t\n]/.test(text)) return;
  event.preventDefault();
  const names = [...grid().querySelectorAll("th[data-name]")].map((heading) => heading.dataset.name);
  const left = event.target.closest("td").cellIndex;
  const block = readCells(text);
  const named = block[0].map((cell) => names.findIndex((name) => name.toLowerCase() === cell.trim().toLowerCase()));
  const hasHeader = block.length > 1 && !named.includes(-1);
  const columns = hasHeader ? named : block.reduce((a, b) => (b.length > a.length ? b : a)).map((_, at) => left + at);
  const pasted = block.slice(hasHeader ? 1 : 0);
  const state = grid().querySelector(".grid-state");
  if (pasted.some((row) => row.some((value, at) => value && !names[columns[at]]))) {
    state.textContent = "Nothing was pasted: those cells are wider than the table is from here. Add a column, or copy fewer.";
  } else if (pasted.length > grid().dataset.mostEdits / 2) {
    if (grid().dataset.unsaved === "true") state.textContent = "Nothing was pasted: save first, before pasting so many rows.";
    else importCells([columns.map((at) => names[at] ?? ""), ...pasted]);
  } else {
    let row = event.target.closest("tr");
    for (const values of pasted) {
      row ??= addRow();
      const cells = cellsOf(row);
      values.forEach((value, at) => cells[columns[at]] && clearFault(Object.assign(cells[columns[at]], { value })));
      row = row.nextElementSibling;
    }
    update();
  }
});

// Too many rows for the grid go through Import, as a file, since a form's fields are limited in size.
async function importCells(block) {
  await htmx.ajax("GET", document.getElementById("table-import").getAttribute("hx-get"), "#dialog");
  const transfer = new DataTransfer();
  transfer.items.add(new File([writeCells(block)], "pasted cells.tsv"));
  document.querySelector("dialog [type=file]").files = transfer.files;
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("#table-grid button");
  if (button?.matches("[data-add-row]")) enter(cellsOf(rows().at(-1))[0]);
  if (button?.matches("[data-delete]")) {
    button.ariaPressed = !isDeleted(button.closest("tr")) && !isBlank(button.closest("tr"));
    update();
  }
  if (button?.matches("[data-discard]")) {
    grid().dataset.unsaved = false;
    location.reload();
  }
});

update();
htmx.onLoad((root) => {
  if (!root.matches("#table-grid, #results")) return;
  update();
  enter(grid().querySelector("[aria-invalid]"));
});
