// Runs before the first paint, so that a chosen theme does not flash.
{
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem("theme") ?? "";
  document.addEventListener("click", ({ target }) => {
    if (target.id !== "theme") return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const other = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    // Switching back to the system's theme means following the system again.
    root.dataset.theme = other === system ? "" : other;
    localStorage.setItem("theme", root.dataset.theme);
  });
}
