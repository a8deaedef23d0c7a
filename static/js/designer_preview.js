// Keeps the open step's output up to date. It asks once a change has been saved and nothing has followed for a moment,
// one request at a time, and apart from the saves, which must never wait for a slow source.

import { csrfToken } from "./posting.js";

const PAUSE_MS = 400;

let timer = null;
let isAsking = false;
let asked = null; // the place and the version that were last asked for, so that a failed request is not repeated
let foundFields = false;

const place = () => document.getElementById("output");
const isIdle = () => !["busy", "typing"].includes(document.body.dataset.draft);

function isOutdated(output) {
  return Boolean(output?.dataset.wanted) && output.dataset.wanted !== output.firstElementChild?.dataset.version;
}

function isDue(output) {
  return isOutdated(output) && !(asked?.output === output && asked.version === output.dataset.wanted);
}

function review() {
  const output = place();
  if (foundFields && isIdle()) {
    foundFields = false;
    if (output) htmx.trigger(output.closest("form"), "change"); // redraws the pickers
  }
  clearTimeout(timer);
  if (isDue(output) && isIdle() && !isAsking) timer = setTimeout(ask, output.firstElementChild ? PAUSE_MS : 0);
  document.body.dataset.output = isAsking || foundFields || isDue(output) ? "busy" : "idle";
}

async function ask() {
  const output = place();
  asked = { output, version: output.dataset.wanted };
  isAsking = true;
  const html = await fetch(output.dataset.address, { method: "POST", headers: { "X-CSRFToken": csrfToken(), "HX-Request": "true" } })
    .then((reply) => (reply.ok ? reply.text() : ""))
    .catch(() => "");
  isAsking = false;
  if (isOutdated(output) && output.dataset.wanted === asked.version) {
    output.innerHTML = html;
    htmx.process(output);
    const { fields = output.dataset.fields, version } = output.firstElementChild?.dataset ?? {};
    foundFields = output.isConnected && fields !== output.dataset.fields;
    if (version === asked.version) asked = null;
  }
  review();
}

new MutationObserver(review).observe(document.body, { attributeFilter: ["data-draft"] });
review();
