// Paper cannot be unfolded, so the steps that the report cites are printed open.

const LONG_TEXT = 1000; // characters

addEventListener("beforeprint", () => {
  const links = document.querySelectorAll(":is(#verdict, #risks, #incidents, #hypotheses, #findings) a");
  const cited = new Set([...links].map((link) => stepAt(link.hash)));
  const opened = [];
  for (const step of steps.filter((step) => cited.has(step) && !step.hidden)) {
    for (let fold = step; fold; fold = fold.parentNode.closest("details")) {
      fold.classList.add("has-cited");
      if (!fold.open) opened.push(fold);
      fold.open = true;
    }
  }
  for (const fold of opened) fold.classList.add("opened-to-print");
  for (const text of document.querySelectorAll(".step.opened-to-print pre")) {
    text.classList.toggle("long", text.textContent.length > LONG_TEXT);
  }
  byId("folded").hidden = groups.every((group) => group.open && !opened.includes(group));
  const restore = () => {
    for (const fold of opened) fold.open = false;
    for (const fold of document.querySelectorAll(".has-cited")) {
      fold.classList.remove("has-cited", "opened-to-print");
    }
  };
  addEventListener("afterprint", restore, { once: true });
});
