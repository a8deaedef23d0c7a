// Fills in a template's form with what was picked in a dialog.

const plain = (name) => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

// A column's box that still holds its own name takes the field that is spelt like it, and every box suggests them all.
function offerFields(form, fields) {
  const list = document.getElementById("reply-fields");
  list.replaceChildren(...fields.map((field) => new Option(field)));
  for (const box of form.querySelectorAll(".column-boxes input")) {
    box.setAttribute("list", list.id);
    if (box.value !== box.ariaLabel || fields.includes(box.value)) continue;
    box.value = fields.find((field) => plain(field) === plain(box.value)) ?? box.value;
  }
}

let fields = [];

document.addEventListener("picked", ({ detail }) => {
  const form = document.getElementById("blanks");
  for (const [name, value] of Object.entries(detail.blanks)) form.elements[name].value = value;
  fields = detail.fields;
  offerFields(form, fields);
  document.querySelector("dialog[open]")?.close();
});

document.addEventListener("htmx:afterSwap", () => fields.length && offerFields(document.getElementById("blanks"), fields));
