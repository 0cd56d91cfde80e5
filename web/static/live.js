// Keeps the page current, and opens confirmations in place. Without it every page still works, by links and forms.
import { morph } from "./morph.js";

const [main, dialog, stale, toast] = ["main", "dialog", "stale", "toast"].map((id) => document.getElementById(id));

async function load(url, options = {}) {
  const response = await fetch(url, { signal: AbortSignal.timeout(options.method ? 60_000 : 15_000), ...options });
  if (new URL(response.url).pathname === "/ui/sign-in") {
    location.reload(); // the session is over, and the server says where to go
    throw new Error("signed out");
  }
  return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

let timer;
let turn = 0;
let current = new Date();

function refresh() {
  if (main.hasAttribute("data-live") && !document.hidden) update();
}

// Unlike refresh it also replaces a page that is not live, such as the refusal of a filter from which the reader goes Back.
async function update() {
  clearTimeout(timer);
  const mine = ++turn;
  const began = performance.now();
  const { response, page } = await load(location.href).catch(() => ({}));
  if (mine !== turn) return;
  const fresh = page?.getElementById("main");
  if (fresh && response.status < 500) {
    morph(main, fresh);
    document.title = page.title;
    current = new Date();
    stale.textContent = "";
  } else if (!stale.textContent) {
    stale.textContent = `muster does not answer. This is how things stood at ${current.toLocaleTimeString()}.`;
  }
  // A page that is costly to make is asked for less often.
  timer = setTimeout(refresh, Math.min(Math.max(1000, 5 * (performance.now() - began)), 10_000));
}

let fading;

function say(text) {
  toast.textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => (toast.textContent = ""), 5000);
}

const questionOf = (page) => page?.querySelector("#confirm, #problem");

// The dialog lies outside <main>, so no refresh touches it.
async function ask(url) {
  const question = questionOf((await load(url).catch(() => ({}))).page);
  if (!question) return say("muster did not answer.");
  dialog.replaceChildren(question);
  if (!dialog.open) dialog.showModal();
  question.querySelector("a").focus();
}

// A confirmed action cannot be called back. So until muster answers there is no Cancel, and Escape closes nothing.
let acting = false;

async function act(form) {
  acting = true;
  const progress = Object.assign(document.createElement("p"), { role: "status", tabIndex: -1 });
  progress.textContent = "Sent to muster. It can no longer be cancelled.";
  form.querySelector(".choices").replaceWith(progress);
  progress.focus();
  const { response, page } = await load(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) }).catch(() => ({}));
  acting = false;
  const refusal = questionOf(page);
  const done = response?.redirected && response.ok;
  const outcome = done ? form.dataset.done : "muster did not answer. See the events for whether it was done.";
  if (refusal) {
    form.replaceWith(refusal);
    refusal.querySelector("a").focus();
  } else if (dialog.contains(form)) {
    dialog.close();
    say(outcome);
    refresh();
  } else if (done) {
    location.replace(response.url); // the question was a page of its own
  } else {
    progress.textContent = outcome;
  }
}

async function copy(element) {
  getSelection().selectAllChildren(element);
  try {
    await navigator.clipboard.writeText(element.textContent);
    say("Copied.");
  } catch {
    // Over plain HTTP there is only the old way. Left to itself it drops the last newline, and user_data must be exact.
    const exactly = (event) => {
      event.clipboardData.setData("text/plain", element.textContent);
      event.preventDefault();
    };
    document.addEventListener("copy", exactly);
    say(document.execCommand("copy") ? "Copied." : "The browser does not let this page copy.");
    document.removeEventListener("copy", exactly);
  }
}

// The address holds the view. The filters and the lists are both made to follow it.
let typingIn; // the field whose typing made the newest entry of the history

function followAddress() {
  typingIn = undefined;
  const query = new URLSearchParams(location.search);
  for (const field of main.querySelectorAll("#filters [name]")) {
    if (field.type === "checkbox") field.checked = query.get(field.name) === field.value;
    else field.value = query.get(field.name) ?? "";
  }
  update();
}

main.addEventListener("input", ({ target }) => {
  if (target.form?.id !== "filters") return;
  const address = new URL(location.pathname, location.href);
  address.search = new URLSearchParams([...new FormData(target.form)].filter(([, value]) => value));
  // A word is one step for Back, not one for each letter.
  history[target === typingIn ? "replaceState" : "pushState"](null, "", address);
  typingIn = target.matches("select, [type=checkbox]") ? undefined : target;
  turn++; // an answer that is on its way is for another view
  clearTimeout(timer);
  timer = setTimeout(update, 200);
});

document.addEventListener("click", (event) => {
  const target = event.target.closest("[data-confirm], [data-copy], dialog [data-cancel], .pager a[href]");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if ("confirm" in target.dataset) ask(target.href);
  else if ("copy" in target.dataset) copy(document.getElementById(target.dataset.copy));
  else if ("cancel" in target.dataset) dialog.close();
  else {
    history.pushState(null, "", target.href);
    followAddress();
    target.closest("section").scrollIntoView();
  }
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("#confirm, #filters")) return;
  event.preventDefault();
  if (event.target.id === "confirm") act(event.target);
  else followAddress();
});

// Refusing the dialog's cancel event is not enough: a browser lets a second Escape through.
document.addEventListener("keydown", (event) => acting && event.key === "Escape" && event.preventDefault());
dialog.addEventListener("cancel", (event) => acting && event.preventDefault());

// The skip link makes an entry of the history too, and must not replace a form that is being filled in.
addEventListener("popstate", () => !main.querySelector("#confirm, #token") && followAddress());
document.addEventListener("visibilitychange", refresh);
timer = setTimeout(refresh, 1000);
