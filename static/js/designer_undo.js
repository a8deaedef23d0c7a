// The keys for Undo and Redo. While a box holds text that is not saved yet, they stay the box's own.

document.addEventListener("keydown", (event) => {
  // A layout with no Latin letters has the shortcut on the same key.
  const key = /^[a-z]$/i.test(event.key) ? event.key.toLowerCase() : event.code.replace("Key", "").toLowerCase();
  if (!(event.ctrlKey || event.metaKey) || event.altKey || !["z", "y"].includes(key)) return;
  if ("typing" in document.body.dataset || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  document.getElementById(key === "y" || event.shiftKey ? "redo" : "undo").click();
});
