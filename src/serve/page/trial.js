// The Try panel: one photo or the camera, its answer, and its maps.

import * as camera from "./camera.js";
import { $, $$, bar, classMenu, element, guarded, percent, refill } from "./dom.js";
import { acceptDrops, chooseFiles } from "./files.js";
import * as model from "./model.js";
import { addToPile } from "./pile.js";

const MOST_CLASS_BUTTONS = 8;
const COLOURS = { evidence: [255, 110, 0], novelty: [0, 190, 255] };

let photo = null;
let shownMap = null;
let latestQuestion = 0;

function showAnswer({ label, top, unknown, review, novelty }) {
  const caution = unknown
    ? "Unlike anything that it has learned"
    : review && "Doubtful: a person should check it";
  // A screen reader would repeat an answer that is written anew for each frame.
  if ($("#answer").textContent !== label + (caution || ""))
    $("#answer").replaceChildren(label, element("span", { className: "caution" }, caution));
  $("#guesses").replaceChildren(
    ...top.map((each) =>
      element(
        "li",
        {},
        element("span", {}, each.label),
        bar(each.confidence),
        element("span", {}, percent(each.confidence)),
      ),
    ),
  );
  $("[data-map=novelty]").hidden = novelty === undefined;
}

function drawMap({ maps, novelty }) {
  const rows = maps[shownMap];
  const values = rows.flat();
  // A familiar photo too has a least familiar patch, which should not look alarming.
  const strength = shownMap === "novelty" ? Math.min(novelty, 1) ** 2 : 1;
  const scale = (220 * strength) / Math.max(...values, 1e-9);
  const pixels = Uint8ClampedArray.from(
    values.flatMap((value) => [...COLOURS[shownMap], scale * value]),
  );
  const canvas = Object.assign($("#heat"), { width: rows[0].length, height: rows.length });
  canvas.getContext("2d").putImageData(new ImageData(pixels, canvas.width), 0, 0);
}

async function ask() {
  const question = ++latestQuestion;
  const image = camera.isOn() ? await camera.frame() : photo;
  const answer = image && model.isTrained() ? await model.predict(image) : null;
  if (question !== latestQuestion) return;
  $("#result").hidden = $("#maps").hidden = !answer;
  if (answer) showAnswer(answer);
  const explained = answer && shownMap && (await model.explain(image));
  if (question !== latestQuestion) return;
  if (explained && shownMap) drawMap(explained);
  $("#heat").hidden = !(explained && shownMap);
}

function showSource() {
  $("#video").hidden = !camera.isOn();
  $("#photo").hidden = camera.isOn() || !photo;
  $("#frame").hidden = !camera.isOn() && !photo;
  $("#hint").hidden = !$("#frame").hidden;
  $("#result").hidden = $("#maps").hidden = $("#heat").hidden = true;
  $("#camera").ariaPressed = camera.isOn();
}

async function tryFiles(files) {
  if (files.length > 1) return addToPile(files);
  camera.stop();
  [photo] = files;
  URL.revokeObjectURL($("#photo").src);
  $("#photo").src = URL.createObjectURL(photo);
  showSource();
  await ask();
  if (!model.isTrained()) throw new Error("teach it a class first");
}

let isWatching = false;

async function watch() {
  showSource();
  if (isWatching) return;
  isWatching = true;
  try {
    do {
      await camera.pause(100);
      if (!document.hidden) await ask();
    } while (camera.isOn());
  } finally {
    isWatching = false;
  }
}

const correct = guarded(async (name) =>
  model.teach(name, [camera.isOn() ? await camera.frame() : photo]),
);

model.events.addEventListener("classes", () => {
  const names = model.classNames();
  const choices =
    names.length > MOST_CLASS_BUTTONS
      ? [classMenu(names, "Choose a class", correct)]
      : names.map((name) => element("button", { onclick: () => correct(name) }, name));
  refill($("#correct"), [element("span", { className: "muted" }, "Wrong? It is"), ...choices]);
});
model.events.addEventListener("changed", guarded(ask));
camera.events.addEventListener("switched", guarded(watch));

acceptDrops($("#try"), tryFiles);
$("#choose").onclick = () => chooseFiles(tryFiles, {});
$("#camera").hidden = !camera.isAvailable;
$("#camera").onclick = guarded(() => (camera.isOn() ? camera.stop() : camera.start()));
for (const button of $$("[data-map]")) {
  button.onclick = guarded(() => {
    shownMap = shownMap === button.dataset.map ? null : button.dataset.map;
    for (const each of $$("[data-map]")) each.ariaPressed = each.dataset.map === shownMap;
    return ask();
  });
}
