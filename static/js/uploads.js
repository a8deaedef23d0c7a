// File boxes marked data-max-bytes: the limit is checked before anything is sent, a bar shows how far the upload is,
// and a form that comes back with an error keeps its files. One marked data-send is sent as soon as it has a file.

const BOXES = "input[type=file][data-max-bytes]";
const boxesIn = (element) => [...(element?.querySelectorAll?.(BOXES) ?? [])];
const partOf = (box, part) => box.closest(".upload").querySelector(part);

function checkSizes(form) {
  let total = 0;
  for (const box of boxesIn(form)) {
    total += box.files[0]?.size ?? 0;
    const isTooLarge = box.files.length > 0 && total > Number(box.dataset.maxBytes);
    partOf(box, ".too-large").hidden = !isTooLarge;
    box.ariaInvalid = isTooLarge;
    if (isTooLarge) box.value = "";
  }
}

document.addEventListener("change", ({ target: box }) => {
  if (!box.matches(BOXES)) return;
  box.closest(".field")?.querySelector(".errorlist:not(.too-large)")?.remove();
  checkSizes(box.form);
  if (box.files.length && "send" in box.dataset) partOf(box, "button").click();
});

// A file can be dropped anywhere on a dialog or page that has one box, or a browser would open it in place of Tickwell.
// A button marked data-takes-file stands for the box in the dialog that it opens.
function takerOf({ target, dataTransfer }) {
  if (!dataTransfer.types.includes("Files")) return null;
  const around = document.querySelector("dialog[open]") ?? document.querySelector("main");
  const box = [target.closest(".upload"), around].map(boxesIn).find((boxes) => boxes.length === 1)?.[0];
  return box?.closest(".upload") ?? around?.querySelector("[data-takes-file]");
}

function put(file, [box]) {
  if (!box) return;
  const chosen = new DataTransfer();
  chosen.items.add(file);
  box.files = chosen.files;
  box.dispatchEvent(new Event("change", { bubbles: true }));
}

document.addEventListener("dragover", (event) => {
  const taker = takerOf(event);
  if (!taker) return;
  event.preventDefault();
  taker.classList.add("dragged-over");
});

for (const ending of ["dragleave", "drop"]) {
  document.addEventListener(ending, () => document.querySelector(".dragged-over")?.classList.remove("dragged-over"));
}

document.addEventListener("drop", (event) => {
  const [taker, [file]] = [takerOf(event), event.dataTransfer.files];
  if (!taker || !file) return;
  event.preventDefault();
  if (!taker.matches("button")) return put(file, boxesIn(taker));
  const place = document.getElementById("dialog");
  place.addEventListener("htmx:afterSettle", () => put(file, boxesIn(place)), { once: true, signal: AbortSignal.timeout(30_000) });
  taker.click();
});

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb === "get") for (const box of boxesIn(detail.elt.closest("form"))) detail.formData.delete(box.name);
});

document.addEventListener("htmx:beforeSend", ({ detail: { xhr, elt, requestConfig } }) => {
  const box = boxesIn(elt.closest("form")).findLast((each) => each.files.length);
  if (!box || requestConfig.verb !== "post") return;
  const [sending, bar, words] = [".sending", "progress", ".sending > span"].map((part) => partOf(box, part));
  const show = (share) => {
    if (share < 1) bar.value = share;
    else bar.removeAttribute("value");
    words.textContent = share < 1 ? `Uploading… ${Math.floor(share * 100)}%` : "Checking the file…";
  };
  show(0);
  sending.hidden = false;
  sending.scrollIntoView({ block: "nearest" });
  xhr.upload.addEventListener("progress", ({ loaded, total }) => show(loaded / total));
  xhr.addEventListener("loadend", () => (sending.hidden = true));
  // Once all of it has gone, closing the dialog can no longer call it back, so the reply is waited for.
  const dialog = elt.closest("dialog");
  dialog?.addEventListener("close", () => bar.hasAttribute("value") && xhr.abort());
});

document.addEventListener("htmx:beforeSwap", ({ detail: { target, requestConfig } }) => {
  if (requestConfig.verb !== "post") return;
  const chosen = boxesIn(target).filter((box) => box.files.length && !("send" in box.dataset));
  queueMicrotask(() => {
    for (const { id, files } of chosen) {
      const returned = document.getElementById(id);
      // One that was refused is chosen afresh, since a browser won't send a file that has been saved again since.
      if (returned && returned.ariaInvalid !== "true") returned.files = files;
    }
  });
});
