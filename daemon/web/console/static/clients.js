// Copying a secret. Over plain HTTP a browser has no clipboard to offer, so there it is only selected.

document.querySelector("[data-copies]")?.addEventListener("click", async ({ target }) => {
  const secret = document.getElementById(target.dataset.copies);
  getSelection().selectAllChildren(secret);
  const copied = await navigator.clipboard?.writeText(secret.textContent).then(() => true, () => false);
  target.textContent = copied ? "Copied" : "Selected: now copy it";
});
