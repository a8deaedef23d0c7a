// Start from a file: each choice redraws the form, which must not undo what was typed while the reply was on its way.

const TYPED = "input[type=text]";
const form = () => document.getElementById("proposal");
let typedSince = new Map();
let pause;

const redraw = () => form().querySelector("#create:disabled") || htmx.trigger(form(), "redraw");

document.addEventListener("change", ({ target }) => form().contains(target) && !target.matches(TYPED) && redraw());

document.addEventListener("input", ({ target }) => {
  if (!target.matches(`#proposal ${TYPED}`)) return;
  typedSince.set(target.id, target.value);
  clearTimeout(pause);
  if (target.matches("[data-redraws]")) pause = setTimeout(redraw, 600);
});

document.addEventListener("picked", ({ detail }) => {
  form().elements.pattern.value = detail.pattern;
  document.querySelector("dialog[open]")?.close();
  redraw();
});

document.addEventListener("submit", (event) => event.target === form() && event.preventDefault(), { capture: true });

document.addEventListener("htmx:beforeSend", () => {
  clearTimeout(pause);
  typedSince = new Map();
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target !== form()) return;
  const { id, value, selectionStart, selectionEnd } = document.activeElement;
  // What is being typed stays as it is, even if it is empty and would be proposed afresh.
  if (document.activeElement.matches(TYPED)) typedSince.set(id, value);
  const wasOpen = form().querySelector("details").open;
  queueMicrotask(() => {
    for (const [id, text] of typedSince) {
      const box = document.getElementById(id);
      if (box?.matches(TYPED)) box.value = text;
    }
    if (document.activeElement.matches(TYPED)) document.activeElement.setSelectionRange(selectionStart, selectionEnd);
    form().querySelector("details").open ||= wasOpen;
    if (detail.requestConfig.elt.id !== "create") return;
    const fault = form().querySelector(".errorlist, .notice.bad");
    fault?.scrollIntoView({ block: "center" });
    fault?.parentElement.querySelector("input, select, button")?.focus({ preventScroll: true });
  });
});
