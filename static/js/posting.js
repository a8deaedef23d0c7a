// Forms that post without htmx, on every page, signed in or not.

export function csrfToken() {
  // Read afresh each time, because signing in again in another tab changes it.
  return document.cookie.match(/(?:^|; )tickwell_csrf=([^;]+)/)?.[1];
}

export function isPlainPost(event) {
  return !event.defaultPrevented && event.target.getAttribute("method") === "post";
}

// A wait and not a flag, because nothing tells a page that the person has stopped the next one from loading.
export const DOUBLE_SUBMIT_MS = 10_000;
let postedAt = -Infinity;

addEventListener("submit", (event) => {
  if (!isPlainPost(event)) return;
  if (event.timeStamp - postedAt < DOUBLE_SUBMIT_MS) return event.preventDefault();
  postedAt = event.timeStamp;
});

addEventListener("formdata", ({ formData }) => {
  if (formData.has("csrfmiddlewaretoken") && csrfToken()) formData.set("csrfmiddlewaretoken", csrfToken());
}, { capture: true });

// Back must show things as they are now, and not the page as the browser put it away.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
