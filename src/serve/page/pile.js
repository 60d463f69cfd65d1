// The panel that sorts unlabelled photos. They stay in the browser.

import { $, classMenu, element, guarded, notify, percent, photos, refill } from "./dom.js";
import { acceptDrops, chooseFiles } from "./files.js";
import * as model from "./model.js";

const MOST_SHOWN = 24;
const REQUESTS_AT_ONCE = 4;

let pile = [];

/** Unknown photos lead, and then those whose two best guesses are closest. */
const doubtOf = ({ answer: { unknown, top } }) =>
  (unknown ? 2 : 1) - top[0].confidence + (top[1]?.confidence ?? 0);

function tile(item) {
  const { file, answer } = item;
  item.url ??= URL.createObjectURL(file);
  const teach = guarded(async (name) => {
    const place = pile.indexOf(item);
    pile.splice(place, 1);
    show();
    try {
      await model.teach(name, [file]);
      URL.revokeObjectURL(item.url);
    } catch (error) {
      pile.splice(place, 0, item);
      show();
      throw error;
    }
  });
  return element(
    "li",
    {},
    element("img", { src: item.url, alt: file.name, title: file.name }),
    element(
      "span",
      { className: answer.unknown ? "caution" : "muted" },
      answer.unknown ? "Unfamiliar" : `${percent(answer.confidence)} sure`,
    ),
    element(
      "button",
      { ariaLabel: `${file.name} is ${answer.label}`, onclick: () => teach(answer.label) },
      `✓ ${answer.label}`,
    ),
    classMenu(model.classNames(), "Another class", teach),
  );
}

function show() {
  refill($("#pile"), pile.slice(0, MOST_SHOWN).map(tile));
  $("#sort-again").hidden = $("#clear-pile").hidden = pile.length === 0;
  $("#pile-count").textContent = pile.length ? `${photos(pile.length)} left` : "";
}

async function sort(items) {
  if (!model.isTrained()) throw new Error("teach it a class first");
  const waiting = [...items];
  const failures = [];
  const work = async () => {
    for (let item; (item = waiting.pop()); ) {
      notify(`Looking at ${photos(waiting.length + 1)}…`, { kind: "busy" });
      try {
        item.answer = await model.predict(item.file);
      } catch (error) {
        failures.push(error.message);
      }
    }
  };
  await Promise.all(Array.from({ length: REQUESTS_AT_ONCE }, work));
  pile.push(...items.filter((item) => item.isNew && item.answer));
  for (const item of items) item.isNew = false;
  pile.sort((one, other) => doubtOf(other) - doubtOf(one));
  show();
  notify(`Sorted ${photos(items.length - failures.length)}`, { warnings: failures.slice(0, 3) });
}

export async function addToPile(files) {
  await sort(files.map((file) => ({ file, isNew: true })));
  $("#sort").scrollIntoView({ block: "nearest" });
}

model.events.addEventListener("classes", show);
acceptDrops($("#sort"), addToPile);
$("#choose-pile").onclick = () => chooseFiles(addToPile);
$("#sort-again").onclick = guarded(() => sort([...pile]));
$("#clear-pile").onclick = () => {
  for (const { url } of pile) URL.revokeObjectURL(url);
  pile = [];
  show();
};
