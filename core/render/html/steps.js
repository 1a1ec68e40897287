// The current step, and going to one.

"use strict";

const byId = (id) => document.getElementById(id);
const steps = [...document.querySelectorAll(".step")];
const groups = [...document.querySelectorAll(".group")];
const is = (step, kind) => step.dataset.kinds.split(" ").includes(kind);
const stepAt = (hash) => byId(hash.slice(1))?.closest(".step");

let current = null;
let openedInPassing = null; // closes again on leaving, unlike a step that the reader opened
let addressTimer = 0;

function select(step) {
  current?.classList.remove("current");
  current = step;
  if (step) byId("no-step").hidden = true;
  step?.classList.add("current");
  // A held key would pass the browsers' limits on how often an address may change.
  clearTimeout(addressTimer);
  addressTimer = setTimeout(updateAddress, 120);
}

// Back should leave the page or undo a link, so moving adds nothing to the history.
function updateAddress() {
  if (current && stepAt(location.hash) !== current) history.replaceState(null, "", `#${current.id}`);
}

function unfoldTo(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentNode.closest("details")) {
    fold.open = true;
  }
}

// To a browser, what lies under the sticky toolbar is in view.
function scrollToShow(element, block = "nearest") {
  element.scrollIntoView({ block });
  const covered = byId("tools").getBoundingClientRect().bottom - element.getBoundingClientRect().top;
  if (covered > 0) scrollBy(0, -Math.ceil(covered));
}

// Shows `target`, which is a step or a quote in one.
function goTo(target, block) {
  const step = target.closest(".step");
  if (openedInPassing && openedInPassing !== step) openedInPassing.open = false;
  if (openedInPassing !== step) openedInPassing = step.open ? null : step;
  select(step);
  unfoldTo(target);
  step.querySelector("summary").focus({ preventScroll: true });
  scrollToShow(step, block);
  if (target !== step) scrollToShow(target);
}

byId("turns").addEventListener("click", (event) => {
  const step = event.target.closest(".step");
  if (step) select(step);
});

let lastFocused = null; // gets the event again when the reader returns to the window
addEventListener("focusin", ({ target }) => {
  if (target !== lastFocused && byId("turns").contains(target)) {
    select(target.closest(".step"));
    if (target.matches(":focus-visible")) scrollToShow(target);
  }
  lastFocused = target;
});

byId("fold").addEventListener("click", () => groups.forEach((group) => (group.open = false)));
byId("unfold").addEventListener("click", () => groups.forEach((group) => (group.open = true)));

// The browser scrolls to a link's target too, and must know how high the toolbar has wrapped.
function measureToolbar() {
  byId("turns").style.setProperty("--toolbar", `${byId("tools").offsetHeight}px`);
}

byId("tools").hidden = byId("keys").hidden = false;
measureToolbar();
new ResizeObserver(measureToolbar).observe(byId("tools"));
