// Conveniences only. Every page works without them.
const { root } = document.documentElement.dataset;

// `whydex web` has its pages below a secret path, which storage, unlike a cookie, keeps to one port.
// With it, a bookmark that lacks the path, or has an earlier run's, leads to its page.
if (root) localStorage.root = root;
const known = localStorage.root;
if (document.querySelector("[data-returns]") && known && !location.pathname.startsWith(`${known}/`)) {
  const path = location.pathname.replace(/^\/[0-9a-f]{32}/, "");
  location.replace(known + path + location.search + location.hash);
}

// Back and Reload restore their own position.
if (!location.hash && performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  document.querySelector(".asked")?.scrollIntoView();
  document.querySelector(".asked")?.focus({ preventScroll: true });
}

for (const button of document.querySelectorAll("[data-copies]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copies).textContent);
    button.textContent = "Copied";
  });
}

for (const button of document.querySelectorAll("[data-busy]")) {
  const label = button.textContent;
  button.form.addEventListener("submit", () => Object.assign(button, { textContent: button.dataset.busy, disabled: true }));
  addEventListener("pageshow", () => Object.assign(button, { textContent: label, disabled: false }));
}

addEventListener("keydown", (event) => {
  const box = document.getElementById("q");
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.matches("input, select")) {
    event.preventDefault();
    if (box) box.select();
    else document.querySelector(".to-ask")?.click();
  }
});
