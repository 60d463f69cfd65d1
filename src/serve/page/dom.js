// Elements are built from nodes and never from markup, so a class's name stays text.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const percent = (share) => `${Math.round(100 * share)}%`;
export const photos = (count) => `${count} photo${count === 1 ? "" : "s"}`;

export function bar(share) {
  const filled = element("span");
  filled.style.width = percent(share);
  return element("div", { className: "bar" }, filled);
}

/** Replaces the children. The keyboard's focus goes to the control of the same name, if any. */
export function refill(parent, children) {
  const nameOf = (control) => control.ariaLabel ?? control.textContent;
  const focused = parent.contains(document.activeElement) && nameOf(document.activeElement);
  parent.replaceChildren(...children);
  if (!focused) return;
  const controls = [...parent.querySelectorAll("button, select")];
  (controls.find((each) => nameOf(each) === focused) ?? controls[0])?.focus({
    preventScroll: true,
  });
}

let noticeTimer;

/** A `kind` of "busy" or "fault" stays until the next notice. */
export function notify(text, { warnings = [], kind = "" } = {}) {
  clearTimeout(noticeTimer);
  const sentence = (words) =>
    `${words[0].toUpperCase()}${words.slice(1).replace(/[.…]?$/, (end) => end || ".")}`;
  $("#notice").className = kind;
  $("#notice").replaceChildren(
    element("p", {}, sentence(text)),
    ...warnings.map((each) => element("p", { className: "caution" }, sentence(each))),
  );
  if (!kind)
    noticeTimer = setTimeout(() => $("#notice").replaceChildren(), 4000 + 6000 * warnings.length);
}

/** An event handler that shows any failure. */
export const guarded =
  (action) =>
  async (...given) => {
    try {
      await action(...given);
    } catch (error) {
      notify(error.message, { kind: "fault" });
    }
  };

/** A list of the classes, which calls `choose` with one. */
export function classMenu(names, prompt, choose) {
  const menu = element(
    "select",
    { ariaLabel: "Class" },
    new Option(prompt, ""),
    ...names.map((name) => new Option(name, name)),
  );
  // Arrow keys change a closed list's value at each press, so they wait for Enter.
  let browsing = false;
  menu.onpointerdown = () => (browsing = false);
  menu.onkeydown = ({ key }) => {
    browsing = key !== "Enter" && key !== " ";
    if (key === "Enter" && menu.value) menu.onchange();
  };
  menu.onchange = () => {
    const name = menu.value;
    if (browsing || !name) return;
    menu.value = "";
    choose(name);
  };
  return menu;
}
