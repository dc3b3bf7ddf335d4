// Conveniences only: every page and form works without this file.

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
  if (event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const key = event.key.toLowerCase();
  const target = all("[data-key]").find((each) => each.dataset.key === key && isShown(each));
  if (!target) return;
  event.preventDefault();
  // A held key, or one pressed while the page is changing, would act on something unseen.
  if (document.querySelector("form.htmx-request, .htmx-settling")) return;
  if (target.matches("input")) target.select();
  else if (!event.repeat || target.matches("a")) target.click();
});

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
  revealCurrent();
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

revealCurrent();
