// The ways to a step: keys, links and the address.

// Goes to the next step (way 1) or the previous (way -1) that is shown and is `wanted`.
function move(way, wanted = () => true) {
  const first = current ? steps.indexOf(current) + way : way > 0 ? 0 : steps.length - 1;
  for (let at = first; steps[at]; at += way) {
    if (!steps[at].hidden && wanted(steps[at])) {
      goTo(steps[at], "nearest");
      revealMatch(steps[at]);
      return;
    }
  }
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
    current?.scrollIntoView({ block: "nearest" });
  },
};
// The keys of `replay --interactive` work too.
Object.assign(MOVES, { n: MOVES.j, b: MOVES.k });
const WHILE_TYPING = { Enter: MOVES.j, Escape: MOVES.Escape };

addEventListener("keydown", (event) => {
  const action = (event.target === search ? WHILE_TYPING : MOVES)[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  event.preventDefault();
  action();
});

// A search starts from the top.
search.addEventListener("input", () => select(null));

function followAddress() {
  const target = byId(location.hash.slice(1));
  const step = target?.closest(".step");
  if (!step) return;
  if (step.hidden) showAll();
  goTo(target, "start");
}

addEventListener("hashchange", followAddress);
// A link to where the address already points changes nothing, and must still lead there.
addEventListener("click", (event) => {
  if (event.target.closest("a")?.getAttribute("href") !== location.hash) return;
  if (byId(location.hash.slice(1))?.closest(".step")) event.preventDefault();
  followAddress();
});
followAddress();
