// A link marked data-filtered follows the page's filters as they are typed, even if the page has yet to catch up.
// The attribute lists any filters that the link sets itself.

const FILTERS = "form[role=search]";
let isPressed = false;

function follow(event) {
  const [link, form] = [event.target.closest("a[data-filtered]"), document.querySelector(FILTERS)];
  if (!link || !form) return;
  if (!form.reportValidity()) return event.preventDefault();
  const [typed, query] = [new FormData(form), new URLSearchParams(link.search)];
  for (const name of new Set(typed.keys())) {
    if (link.dataset.filtered.split(" ").includes(name)) continue;
    query.delete(name);
    for (const value of typed.getAll(name).filter(Boolean)) query.append(name, value);
  }
  link.search = query;
}

for (const opening of ["click", "auxclick", "contextmenu"]) document.addEventListener(opening, follow);

// Pressing a link takes the focus from a filter, which asks for new results. They wait, or they could replace it mid-click.
addEventListener("pointerdown", ({ target }) => (isPressed = Boolean(target.closest("#results :is(a, button)"))), { capture: true });
for (const release of ["pointerup", "pointercancel"]) {
  addEventListener(release, () => {
    isPressed = false;
    setTimeout(() => dispatchEvent(new Event("released")));
  }, { capture: true });
}

document.addEventListener("htmx:confirm", (event) => {
  if (!isPressed || !event.target.matches(FILTERS)) return;
  event.preventDefault();
  addEventListener("released", () => event.detail.issueRequest(true), { once: true });
});

// The address names only the filters that are set.
document.addEventListener("htmx:configRequest", ({ target, detail: { formData } }) => {
  if (!target.matches(FILTERS)) return;
  for (const name of new Set(formData.keys())) {
    const values = formData.getAll(name).filter(Boolean);
    formData.delete(name);
    for (const value of values) formData.append(name, value);
  }
});
