// Files that are dropped, pasted or chosen, with all that dropped folders hold.

import { $ } from "./dom.js";
import { warn } from "./notices.js";

const MOST_ENTRIES = 20_000; // so that dropping a whole disk does not hang the page

const called = (method) => new Promise((resolve, reject) => method(resolve, reject));

async function filesIn(entries) {
  const files = [];
  // The loop goes on to the entries that it appends.
  for (const entry of entries) {
    if (entry.isFile) {
      // A file that cannot be opened is passed on by its name, and fails on its own later.
      files.push(await called(entry.file.bind(entry)).catch(() => ({ name: entry.name })));
      continue;
    }
    const reader = entry.createReader();
    for (let batch; (batch = await called(reader.readEntries.bind(reader))).length;) {
      entries.push(...batch.filter(({ name }) => !name.startsWith(".")));
      if (entries.length > MOST_ENTRIES) throw new Error("it holds too many files");
    }
  }
  return files;
}

export function onFiles(take) {
  for (const [button, input] of [
    [$("choose-files"), $("files")],
    [$("choose-folder"), $("folder")],
  ]) {
    button.addEventListener("click", () => input.click());
    input.addEventListener("change", () => {
      if (input.files.length) take([...input.files]);
      input.value = ""; // so that the same file can be chosen again
    });
  }
  addEventListener("paste", ({ clipboardData: { files } }) => files.length && take([...files]));
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", name === "dragover");
      if (name !== "drop") return;
      const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
      if (!entries.some(({ isDirectory }) => isDirectory)) return take([...event.dataTransfer.files]);
      filesIn(entries).then(take, ({ message }) => warn(`The folder cannot be searched: ${message}.`));
    });
  }
}
