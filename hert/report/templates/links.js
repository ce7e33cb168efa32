// A page may be sent on by itself, or be built before the pages that it links. So a link to another file
// first tries that file, and says so if it is missing. An <object> can do that from a disk, and fetch cannot.
function tryFirst(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const link = event.currentTarget, notice = document.getElementById("missing");
  const trial = Object.assign(document.createElement("object"), { data: link.href, width: 0, height: 0 });
  trial.addEventListener("load", () => {
    trial.remove();
    location.assign(link.href);
  });
  trial.addEventListener("error", () => {
    trial.remove();
    notice.textContent = `${link.getAttribute("href")} is not there. In the workspace, “snakemake” builds it.`;
    notice.scrollIntoView({ block: "nearest" });
  });
  document.body.append(trial);
}

// Only once, so that a second click gets through where a browser allows no <object>.
for (const link of document.querySelectorAll("a[data-beside]")) {
  link.addEventListener("click", tryFirst, { once: true });
}
