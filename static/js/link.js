// A one-time link's key is after the #, where no server's log can see it. This posts it, and takes it out of the address.

function open() {
  if (!location.hash) return;
  const form = document.querySelector("form");
  form.elements.link.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  form.submit();
}

addEventListener("hashchange", open);
open();
