import "./classes.js";
import "./trial.js";
import { $, $$, element, guarded, notify } from "./dom.js";
import * as model from "./model.js";

const MILLISECONDS_BETWEEN_REFRESHES = 3000;

async function open() {
  // The token comes after the #, which no request carries. It leaves the address bar at once.
  const [, token] = location.hash.match(/^#token=(.+)/) ?? [];
  if (token) sessionStorage.token = token;
  history.replaceState(null, "", location.pathname);
  $("#sign-in").hidden = Boolean(sessionStorage.token);
  if (!sessionStorage.token) return;
  await model.refresh();
  $("main").hidden = false;
  $("#notice").replaceChildren();
}

async function download(kind) {
  notify("Preparing the file…", { kind: "busy" });
  const link = element("a", {
    href: URL.createObjectURL(await model.download(kind)),
    download: `${model.state.name}.${kind}`,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  notify(`Downloaded ${link.download}`);
}

model.events.addEventListener("refused", () => {
  $("main").hidden = true;
  $("#sign-in").hidden = false;
});
model.events.addEventListener("changed", () => {
  $("#name").textContent = model.state.name;
  document.title = `${model.state.name} – Reverie`;
  $("#undo").disabled = !model.state.can_undo;
  for (const button of $$("[data-download]")) button.disabled = !model.isTrained();
});

$("#sign-in").onsubmit = guarded((event) => {
  event.preventDefault();
  sessionStorage.token = $("#token").value.trim();
  return open();
});
$("#undo").onclick = guarded(model.undo);
for (const button of $$("[data-download]"))
  button.onclick = guarded(() => download(button.dataset.download));

// A photo that misses its target would otherwise replace the page.
document.ondragover = document.ondrop = (event) => event.preventDefault();
window.onhashchange = guarded(open);
setInterval(
  () => !document.hidden && !$("main").hidden && model.refresh().catch(() => {}),
  MILLISECONDS_BETWEEN_REFRESHES,
);
guarded(open)();
