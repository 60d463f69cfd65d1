// Photos from a file dialog, or dropped. Each has the name of its folder, if it came in one.

import { element, guarded } from "./dom.js";

const IMAGE = /^[^.].*\.(jpe?g|png|webp|tiff?|gif|hei[cf]|avif|bmp|p[pg]m)$/i;

function onlyImages(files) {
  const images = files.filter(
    (file) => IMAGE.test(file.name) || (file.type.startsWith("image/") && file.name[0] !== "."),
  );
  if (images.length === 0) throw new Error("there is no photo among those files");
  return images;
}

async function filesUnder(entry, folder) {
  if (entry.isFile)
    return [Object.assign(await new Promise((done, fail) => entry.file(done, fail)), { folder })];
  const reader = entry.createReader();
  const files = [];
  for (
    let some;
    (some = await new Promise((done, fail) => reader.readEntries(done, fail))).length;
  ) {
    for (const each of some) {
      if (each.name[0] !== ".") files.push(...(await filesUnder(each, entry.name)));
    }
  }
  return files;
}

export function chooseFiles(use, kind = { multiple: true }) {
  const input = element("input", { type: "file", accept: "image/*,.heic", ...kind });
  input.onchange = guarded(() => input.files.length && use(onlyImages([...input.files])));
  input.click();
}

export function acceptDrops(target, use) {
  target.ondragover = (event) => {
    event.preventDefault();
    event.stopPropagation();
    target.classList.add("dropping");
  };
  target.ondragleave = () => target.classList.remove("dropping");
  target.ondrop = guarded(async (event) => {
    event.preventDefault();
    event.stopPropagation();
    target.classList.remove("dropping");
    const reading = [...event.dataTransfer.items]
      .filter((item) => item.kind === "file")
      .map((item) =>
        item.webkitGetAsEntry() ? filesUnder(item.webkitGetAsEntry()) : item.getAsFile(),
      );
    await use(onlyImages((await Promise.all(reading)).flat()));
  });
}
