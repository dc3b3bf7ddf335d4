// Django's own script for this binds once, and so would miss a list that a search has replaced.
document.addEventListener("change", ({ target }) => {
  if (target.id !== "action-toggle") return;
  for (const box of document.querySelectorAll(".action-select")) box.checked = target.checked;
});
