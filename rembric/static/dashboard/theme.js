// Runs before the first paint. Django admin keeps its theme under the same key, so the two agree.
document.documentElement.classList.add("js");
try {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "auto";
} catch {
  // Storage is blocked, so the system's theme applies.
}
