// The ways to a step: keys, links and the address.

const SETTLING_MS = 1000;

// Goes to the next step (way 1) or the previous (way -1) that is shown and is `wanted`.
function move(way, wanted = () => true) {
  for (let at = firstCandidate(way); steps[at]; at += way) {
    if (!steps[at].hidden && wanted(steps[at])) {
      goTo(steps[at], "nearest");
      revealMatch(steps[at]);
      return;
    }
  }
}

// Moves start at the current step, or at the heading of a turn or a subagent that has the focus.
function firstCandidate(way) {
  if (current) return steps.indexOf(current) + way;
  const below = document.activeElement.closest(".group")?.querySelector(".step");
  if (below) return steps.indexOf(below) - (way < 0);
  return way > 0 ? 0 : steps.length - 1;
}

const MOVES = {
  j: () => move(1),
  k: () => move(-1),
  f: () => move(1, (step) => is(step, "failed")),
  F: () => move(-1, (step) => is(step, "failed")),
  c: () => move(1, (step) => is(step, "cited")),
  C: () => move(-1, (step) => is(step, "cited")),
  i: () => move(1, (step) => is(step, "incident")),
  I: () => move(-1, (step) => is(step, "incident")),
  "/": () => search.select(),
  Escape: () => {
    showAll();
    search.blur();
    if (current) scrollToShow(current);
  },
};
// The keys of `replay --interactive` work too.
Object.assign(MOVES, { n: MOVES.j, b: MOVES.k });

function keysOf(target) {
  if (target === search) return { Enter: MOVES.j, Escape: MOVES.Escape };
  if (target === file) return { Escape: MOVES.Escape };
  return target.matches?.("input, select, textarea") ? {} : MOVES;
}

addEventListener("keydown", (event) => {
  const action = keysOf(event.target)[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  event.preventDefault();
  action();
});

// A search starts from the top.
search.addEventListener("input", () => select(null));

function followAddress() {
  clearTimeout(addressTimer);
  // A quote may be gone from a later export, and its step is still there.
  const [stepId, number] = location.hash.match(/(?<=^#)step-(\d{1,12})/) ?? [];
  const target = stepId && (byId(location.hash.slice(1)) ?? byId(stepId));
  byId("no-step").hidden = !stepId || Boolean(target);
  if (!stepId) return;
  if (!target) {
    byId("no-step").textContent = `This report has no step ${number}.`;
    return;
  }
  if (target.closest(".step").hidden) showAll();
  goTo(target, "start");
  keepInSight(target);
}

// The steps around a target are laid out only after the jump, and can push it off the screen.
function keepInSight(target) {
  const step = target.closest(".step");
  const watcher = new ResizeObserver(() => {
    if (step !== current) return;
    scrollToShow(step, "start");
    if (target !== step) scrollToShow(target);
  });
  watcher.observe(byId("turns"));
  const stop = () => watcher.disconnect();
  for (const input of ["wheel", "pointerdown", "keydown"]) {
    addEventListener(input, stop, { once: true, capture: true, passive: true });
  }
  setTimeout(stop, SETTLING_MS);
}

byId("no-step").addEventListener("click", ({ target }) => (target.hidden = true));
addEventListener("hashchange", followAddress);
// A link to where the address already points changes nothing, and must still lead there.
addEventListener("click", (event) => {
  if (event.target.closest("a")?.getAttribute("href") !== location.hash) return;
  if (stepAt(location.hash)) event.preventDefault();
  followAddress();
});
followAddress();
