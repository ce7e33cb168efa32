// A page may be sent on by itself, or be built before the pages that it links. So a link to another file
// first tries that file, and says so if it is missing. An <object> can do that from a disk, and fetch cannot.
for (const link of document.querySelectorAll("a[data-beside]")) {
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const trial = Object.assign(document.createElement("object"), { data: link.href, width: 0, height: 0 });
    trial.addEventListener("load", () => location.assign(link.href));
    trial.addEventListener("error", () => {
      const notice = document.getElementById("missing");
      notice.textContent = `${link.getAttribute("href")} is not there. In the workspace, “snakemake” builds it.`;
      notice.scrollIntoView({ block: "nearest" });
    });
    document.getElementById("trial").replaceChildren(trial);
  });
}
