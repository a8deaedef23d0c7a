// Messages that float over the page, and what they say when a request fails.

const toasts = document.getElementById("toasts");

export function raiseToasts() {
  // Only what is inside an open dialog can be clicked or read out.
  (document.querySelector("dialog[open]") ?? document.body).append(toasts);
  if (toasts.childElementCount) toasts.showPopover();
}

function signInLink() {
  const link = document.createElement("a");
  link.href = document.body.dataset.signIn;
  link.target = "_blank";
  link.textContent = "Sign in again in a new tab, then carry on here.";
  return link;
}

let trouble = null;

// A status of 0 is no answer at all. A poll says each thing once, even if that has been dismissed.
export function tellTrouble(status, sentence, { byPoll = false } = {}) {
  const text = status ? sentence || `That didn't work (error ${status}). Try again.` : "Tickwell can't be reached. Check your connection and try again.";
  if (trouble?.text === text && (byPoll || trouble.notice.isConnected)) return void (trouble.byPoll &&= byPoll);
  const notice = document.getElementById("toast").content.firstElementChild.cloneNode(true);
  notice.querySelector("div").append(text, " ", status === 401 ? signInLink() : "");
  toasts.replaceChildren(notice);
  raiseToasts();
  trouble = { text, notice, byPoll };
}

// A poll that gets through doesn't take away the news that something which the person did has failed.
export function endTrouble({ byPoll = false } = {}) {
  if (!trouble || (byPoll && !trouble.byPoll && trouble.notice.isConnected)) return;
  trouble.notice.remove();
  trouble = null;
}

for (const notice of toasts.children) setTimeout(() => notice.remove(), 6000);
raiseToasts();

toasts.addEventListener("click", ({ target }) => target.closest("[data-dismiss]")?.closest(".notice").remove());
