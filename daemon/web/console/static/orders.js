// A button that spends confirms what was checked, so it is off while the form above says something else.

for (const confirming of document.querySelectorAll("[data-confirms]")) {
  const asking = document.getElementById(confirming.dataset.confirms);
  const typed = () => String(new URLSearchParams(new FormData(asking)));
  const checked = asking && (asking.reset(), typed());
  asking?.addEventListener("input", () => {
    confirming.querySelector("button").disabled = typed() !== checked;
    confirming.querySelector(".hint").hidden = typed() === checked;
  });
}
