// The Teach panel.

import * as camera from "./camera.js";
import { $, bar, element, guarded, notify, percent, photos, refill } from "./dom.js";
import { acceptDrops, chooseFiles } from "./files.js";
import * as model from "./model.js";

const FRAMES = 12;
const MILLISECONDS_A_FRAME = 250;

async function record(name) {
  await camera.start();
  $("#stage").scrollIntoView({ block: "nearest" });
  const frames = [];
  while (frames.length < FRAMES) {
    notify(`Recording ${name}: ${frames.length + 1} of ${FRAMES}. Show it from all sides…`, {
      kind: "busy",
    });
    await camera.pause(MILLISECONDS_A_FRAME);
    if (!camera.isOn()) return notify("The recording is cancelled");
    const frame = await camera.frame();
    if (frame) frames.push(frame);
  }
  await model.teach(name, frames);
}

function estimateOf(known) {
  if (!known) return "No photos yet";
  if (model.state.classes.length < 2) return "Add a second class to compare it with";
  if (known.estimated_accuracy === null) return "Too few photos for an estimate";
  const range = `${percent(known.estimate_low)} to ${percent(known.estimate_high)}`;
  const rival = known.confused_with ? `; confused with ${known.confused_with}` : "";
  return `About ${percent(Math.min(known.estimated_accuracy, 0.99))} right (${range})${rival}`;
}

function card(name) {
  const known = model.state.classes.find((each) => each.name === name);
  const teach = (files) => model.teach(name, files);
  const button = (text, onclick) =>
    element("button", { ariaLabel: `${text}: ${name}`, onclick }, text);
  const made = element(
    "li",
    { className: "class" },
    element(
      "div",
      { className: "row" },
      element("h3", {}, name),
      known && element("span", { className: "muted" }, photos(known.images)),
    ),
    known?.estimated_accuracy != null &&
      model.state.classes.length > 1 &&
      bar(known.estimated_accuracy),
    element("p", { className: "muted" }, estimateOf(known)),
    element(
      "div",
      { className: "row" },
      button("Add photos", () => chooseFiles(teach)),
      button("Add folder", () => chooseFiles(teach, { webkitdirectory: true })),
      camera.isAvailable &&
        button(
          "Record",
          guarded(() => record(name)),
        ),
    ),
  );
  acceptDrops(made, teach);
  return made;
}

function batch({ name, date, images, classes }) {
  const text = `${photos(images)} of ${Object.keys(classes).join(", ")}`;
  const onclick = guarded(
    () => confirm(`Take back ${text}? This cannot be undone.`) && model.forget(name),
  );
  const when = /^\d{4}-.*Z$/.test(name) ? new Date(name).toLocaleString() : `${name}, ${date}`;
  return element(
    "li",
    {},
    element("span", {}, `${text} `, element("small", { className: "muted" }, when)),
    element("button", { ariaLabel: `Take back ${text}`, onclick }, "Take back"),
  );
}

model.events.addEventListener("classes", () => {
  refill($("#classes"), model.classNames().map(card));
  refill($("#batches ul"), model.state.tags.map(batch).reverse());
  $("#batches").hidden = model.state.tags.length === 0;
});

$("#new-class").onsubmit = (event) => {
  event.preventDefault();
  const name = $("#class-name").value.trim();
  if (name) model.addClass(name);
  event.target.reset();
};

// Beside the cards, each folder is a class.
acceptDrops($("#teach"), async (files) => {
  if (files.some(({ folder }) => !folder))
    throw new Error("drop photos on a class, or folders here to make a class of each");
  for (const name of new Set(files.map(({ folder }) => folder)))
    await model.teach(
      name,
      files.filter(({ folder }) => folder === name),
    );
});
