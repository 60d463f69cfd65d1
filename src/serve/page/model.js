// The served model: its state, and the calls that read and change it.

import { notify, photos } from "./dom.js";

// A tag keeps its photos' mean apart, and the mean of a few is close to single photos.
const LEAST_PHOTOS_TO_TAG = 10;
const MOST_PHOTOS_IN_REQUEST = 500;
const MOST_BYTES_IN_REQUEST = 128 << 20;
const METHODS_WITH_TAGS = ["auto", "analytic", "dfgr-plus"];

export const events = new EventTarget();
export let state = { classes: [], tasks: [], tags: [] };
const emptyClasses = new Set();

export const classNames = () => [
  ...new Set([...state.classes.map(({ name }) => name), ...emptyClasses]),
];
export const isTrained = () => state.classes.length > 0;

export function addClass(name) {
  emptyClasses.add(name.normalize());
  events.dispatchEvent(new Event("classes"));
}

async function call(route, query = {}, options = { method: "POST" }) {
  const headers = { Authorization: `Bearer ${sessionStorage.token ?? ""}` };
  const response = await fetch(`${route}?${new URLSearchParams(query)}`, {
    headers,
    ...options,
  }).catch(() => {
    throw new Error("the server does not answer");
  });
  if (response.status === 401) {
    events.dispatchEvent(new Event("refused"));
    throw new Error("that is not this server's token");
  }
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export async function refresh() {
  const latest = await (await call("model", {}, {})).json();
  if (JSON.stringify(latest) === JSON.stringify(state)) return;
  state = latest;
  for (const name of ["classes", "changed"]) events.dispatchEvent(new Event(name));
}

/** The server knows an image only by its position. */
async function sending(files, route, query, body) {
  try {
    return await (await call(route, query, { method: "POST", body })).json();
  } catch (error) {
    throw new Error(
      error.message.replace(/image#(\d+)/g, (all, index) => files[index]?.name ?? all),
    );
  }
}

export const predict = (file) => sending([file], "predict", { top: 3 }, file);
export const explain = (file) => sending([file], "explain", {}, file);
export const download = async (kind) => (await call(`model.${kind}`, {}, {})).blob();

function* requestsOf(files) {
  let some = [];
  let bytes = 0;
  for (const file of files) {
    if (
      some.length === MOST_PHOTOS_IN_REQUEST ||
      (some.length && bytes + file.size > MOST_BYTES_IN_REQUEST)
    ) {
      yield some;
      [some, bytes] = [[], 0];
    }
    some.push(file);
    bytes += file.size;
  }
  yield some;
}

let lastChange = Promise.resolve();

/** Changes go one at a time, in the order in which they were asked for. */
function inTurn(change) {
  lastChange = lastChange
    .catch(() => {})
    .then(async () => {
      let outcome;
      try {
        outcome = await change();
      } finally {
        await refresh();
      }
      notify(outcome.text, outcome);
    });
  return lastChange;
}

export const teach = (label, files) =>
  inTurn(async () => {
    const query = { label };
    if (files.length >= LEAST_PHOTOS_TO_TAG && METHODS_WITH_TAGS.includes(state.method))
      query.tag = new Date().toISOString();
    const warnings = new Set();
    let [sent, skipped] = [0, 0];
    for (const some of requestsOf(files)) {
      notify(`Learning ${photos(files.length - sent)} of ${label}…`, { kind: "busy" });
      const form = new FormData();
      for (const file of some) form.append("image", file, "image");
      const lesson = await sending(some, "learn", query, form);
      for (const each of lesson.warnings) warnings.add(each);
      sent += some.length;
      skipped += lesson.skipped;
    }
    return { text: `Learned ${photos(sent - skipped)} of ${label}`, warnings: [...warnings] };
  });

export const undo = () =>
  inTurn(async () => {
    await call("undo");
    return { text: "The last change is undone" };
  });

export const forget = (tag) =>
  inTurn(async () => {
    const { remains } = await (await call("forget", { tag })).json();
    return { text: "The batch is taken back", warnings: remains };
  });
