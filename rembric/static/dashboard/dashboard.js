// Conveniences only: every page and form works without this file.

const DOUBLE_PRESS_MS = 400;
let lastPress = {};

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const isShown = (element) => element.getClientRects().length > 0;

function announce(text) {
  document.getElementById("announcer").textContent = text;
}

function showTrouble(text) {
  Object.assign(document.getElementById("trouble"), { textContent: text, hidden: !text });
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const current = ["light", "dark"].includes(root.dataset.theme) ? root.dataset.theme : system;
  const wanted = current === "dark" ? "light" : "dark";
  root.dataset.theme = wanted === system ? "auto" : wanted;
  localStorage.setItem("theme", root.dataset.theme);
}

async function copy(button) {
  const text = button.dataset.copy || button.parentElement.querySelector("pre").textContent;
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text);
  } else {
    // A page served over plain HTTP to another machine has no clipboard API.
    const field = Object.assign(document.createElement("textarea"), { value: text });
    button.after(field);
    field.select();
    document.execCommand("copy");
    field.remove();
    button.focus();
  }
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  announce("Copied");
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
}

document.addEventListener("click", (event) => {
  const within = (selector) => event.target.closest(selector);
  if (within("[data-theme-switch]")) switchTheme();
  if (within("[data-copy]")) copy(within("[data-copy]"));
  if (within("[data-dismiss]")) within(".notice").remove();
  if (within("#trouble")) showTrouble("");
  if (within("[data-select-all]")) {
    for (const box of all("input[type=checkbox][name=id]:enabled", within(".card"))) {
      box.checked = event.target.checked;
    }
  }
});

// `data-key="x"` lets that key press a button, follow a link or focus a field.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // A filter's menu keeps the focus after a choice, and must not swallow the keys.
  const typing = "input:not([type=checkbox], [type=radio]), textarea, select:not(.filters *)";
  if (event.target.matches(typing)) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const key = event.key.toLowerCase();
  const target = all("[data-key]").find((each) => each.dataset.key === key && isShown(each));
  if (!target) return;
  event.preventDefault();
  // A held key, or one pressed while the page is changing, would act on something unseen.
  if (document.querySelector("form.htmx-request, .htmx-settling")) return;
  const bounced = key === lastPress.key && event.timeStamp - lastPress.at < DOUBLE_PRESS_MS;
  lastPress = { key, at: event.timeStamp };
  if (target.matches("input")) target.select();
  else if (target.matches("a") || !(event.repeat || bounced)) target.click();
});

// Neither a double click's second half, nor a click while a form is on its way, sends anything.
document.addEventListener(
  "click",
  (event) => {
    const busy = event.detail > 1 || document.querySelector("form[method=post].htmx-request");
    if (busy && event.target.closest("form[method=post] button")) event.preventDefault();
  },
  true,
);

// Empty filters stay out of the address.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb !== "get") return;
  for (const [name, value] of [...detail.formData]) {
    if (value === "") detail.formData.delete(name);
  }
});

document.addEventListener("htmx:afterSettle", () => {
  showTrouble("");
  announce(all("[data-announce]").map((each) => each.textContent).join(" "));
  arrive();
});

document.addEventListener("htmx:sendError", () => {
  showTrouble("The server did not answer. Check that Rembric is running, then try again.");
});

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const answer = new DOMParser().parseFromString(xhr.responseText, "text/html");
  const problem = answer.querySelector("[data-problem]")?.textContent;
  showTrouble(problem ?? `The server answered with error ${xhr.status}. Reload the page and try again.`);
});

// Scrolls the phone's menu and the inbox's queue, but never the page, to their current entry.
function revealCurrent() {
  for (const current of all("nav [aria-current]")) {
    const menu = current.closest("nav");
    const [inner, outer] = [current.getBoundingClientRect(), menu.getBoundingClientRect()];
    menu.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
    menu.scrollTop += Math.max(0, inner.bottom - outer.bottom);
  }
}

function arrive() {
  revealCurrent();
  const form = document.querySelector("main > form.operation");
  if (form && !form.contains(document.activeElement)) {
    form.querySelector(".field :is(input, select, textarea)")?.focus();
  }
  // So that a reload of a secret's page does not send its form again.
  const secret = document.querySelector("[data-reloads-to]");
  if (secret) history.replaceState(history.state, "", secret.dataset.reloadsTo);
}

arrive();
