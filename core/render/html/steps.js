// The current step, and going to one.

"use strict";

const byId = (id) => document.getElementById(id);
const steps = [...document.querySelectorAll(".step")];
const groups = [...document.querySelectorAll(".group")];
const is = (step, kind) => step.dataset.kinds.split(" ").includes(kind);

let current = null;
let openedInPassing = null; // closes again on leaving, unlike a step that the reader opened

function select(step) {
  current?.classList.remove("current");
  current = step;
  step?.classList.add("current");
}

function unfoldTo(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentNode.closest("details")) {
    fold.open = true;
  }
}

// Shows `target`, which is a step or a quote in one.
function goTo(target, block) {
  const step = target.closest(".step");
  if (openedInPassing && openedInPassing !== step) openedInPassing.open = false;
  if (openedInPassing !== step) openedInPassing = step.open ? null : step;
  select(step);
  unfoldTo(target);
  step.querySelector("summary").focus({ preventScroll: true });
  step.scrollIntoView({ block });
  if (target !== step) target.scrollIntoView({ block: "nearest" });
}

byId("turns").addEventListener("click", (event) => {
  const step = event.target.closest(".step");
  if (step) select(step);
});
byId("fold").addEventListener("click", () => groups.forEach((group) => (group.open = false)));
byId("unfold").addEventListener("click", () => groups.forEach((group) => (group.open = true)));

// Paper cannot be unfolded, so the evidence is printed open.
addEventListener("beforeprint", () => {
  const cited = steps.filter((step) => is(step, "cited") && !step.open).slice(0, 12);
  cited.forEach((step) => (step.open = true));
  addEventListener("afterprint", () => cited.forEach((step) => (step.open = false)), { once: true });
});

byId("tools").hidden = byId("keys").hidden = false;
