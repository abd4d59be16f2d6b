// What every page does in the browser: sign in, ask first, send a form once, and keep live parts fresh.

function offerSignIn() {
  const form = document.getElementById("with-link");
  if (!form || !location.hash) return;
  form.elements.secret.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  form.hidden = false;
  document.getElementById("without-link").hidden = true;
  form.querySelector("button").focus();
}
offerSignIn();
addEventListener("hashchange", offerSignIn);

document.querySelector("[aria-invalid], .notice.bad[tabindex]")?.focus();
document.querySelector(".tabs [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
});

// The server does nothing twice either, but a second click would lose the answer to the first.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 5000); // A download leaves the page where it is.
});

const withoutNonces = (part) => part.outerHTML.replace(/name="_nonce" value="\w+"/g, "");

function isInUse(part) {
  const selection = getSelection();
  const typed = [...part.querySelectorAll("input, textarea")].some((one) => one.type !== "hidden" && one.value !== one.defaultValue);
  return (
    typed ||
    part.querySelector(":is(input, select, textarea):focus, dialog[open], [aria-invalid], [aria-busy]") ||
    (!selection.isCollapsed && part.contains(selection.anchorNode))
  );
}

// Folds stay open, tables stay scrolled, and the keyboard keeps its place.
function swap(part, fresh) {
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const focused = part.contains(document.activeElement) && document.activeElement;
  const name = (one) => one.getAttribute("href") ?? one.getAttribute("aria-label") ?? one.form?.getAttribute("action") ?? one.textContent;
  const open = all(part, "details").map((fold) => fold.open);
  const scrolled = all(part, ".table").map((table) => table.scrollLeft);
  part.replaceWith(fresh);
  all(fresh, "details").forEach((fold, index) => (fold.open = open[index] ?? fold.open));
  all(fresh, ".table").forEach((table, index) => (table.scrollLeft = scrolled[index] ?? 0));
  if (focused) all(fresh, focused.localName).find((one) => name(one) === name(focused))?.focus({ preventScroll: true });
}

// A page's live parts wake together, and share one request.
const underway = new Map();

function load(address) {
  const ask = async () => {
    const response = await fetch(address, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(30000) });
    if (response.status === 401) location.assign("/console/sign-in");
    return response.ok ? await response.text() : "";
  };
  if (!underway.has(address)) underway.set(address, ask().catch(() => "").finally(() => underway.delete(address)));
  return underway.get(address);
}

async function keepFresh(part) {
  let shown = withoutNonces(part);
  while (part.dataset.refresh) {
    await new Promise((resolve) => setTimeout(resolve, part.dataset.seconds * 1000));
    if (document.hidden) continue;
    const html = await load(part.dataset.refresh);
    document.getElementById("stale").hidden = Boolean(html);
    if (!html || isInUse(part)) continue;
    const fresh = new DOMParser().parseFromString(html, "text/html").getElementById(part.id);
    if (!fresh || fresh.dataset.reload !== part.dataset.reload) return location.reload();
    if (withoutNonces(fresh) === shown) continue;
    shown = withoutNonces(fresh);
    swap(part, fresh);
    part = fresh;
    part.dispatchEvent(new Event("refreshed", { bubbles: true }));
  }
}
document.querySelectorAll("[data-refresh]").forEach(keepFresh);
