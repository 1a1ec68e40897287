// Search and filters. A step is shown if it holds the text, is of any chosen kind and touched the
// chosen file.

const search = byId("search");
const file = byId("file");
const chips = [...byId("filters").children];
const holders = [...document.querySelectorAll(".group, .batch")].reverse(); // inner first
const MOST_HIGHLIGHTS = 1000;

let pattern = null;
let texts = null; // of each step, read at the first search
let unfoldedBefore = null; // the groups that were open before any filter

// Only what the trace said: our own labels would match in every step.
const traceText = (step) => [...step.querySelectorAll("summary > :is(bdi, span, em), pre")];
const isPressed = (chip) => chip.getAttribute("aria-pressed") === "true";

function applyFilters() {
  const kinds = chips.filter(isPressed).map((chip) => chip.value);
  const relations = file.value && JSON.parse(file.selectedOptions[0].dataset.relations);
  pattern = search.value && new RegExp(search.value.replace(/[^\w\s]/g, literal), "gi");
  if (pattern) texts ??= steps.map((step) => traceText(step).map((e) => e.textContent).join("\n"));
  steps.forEach((step, at) => {
    const relation = relations && relations[step.id.replace("step-", "")];
    const passes =
      (!kinds.length || kinds.some((kind) => is(step, kind))) &&
      (!relations || relation) &&
      (!pattern || texts[at].search(pattern) >= 0);
    step.toggleAttribute("hidden", !passes);
    showRelation(step, relation);
  });
  const shown = steps.filter((step) => !step.hidden);
  const filtering = Boolean(pattern || kinds.length || relations);
  for (const holder of holders) {
    holder.hidden = !holder.querySelector(":scope > :is(div, details):not([hidden])");
  }
  byId("turns").classList.toggle("few", shown.length < 500); // few enough to lay out at once
  byId("no-match").hidden = !filtering || shown.length > 0;
  keepFolds(filtering);
  highlight(pattern ? shown : []);
  const [some, all] = [shown, steps].map((list) => list.length.toLocaleString("en"));
  byId("count").value = filtering ? `${some} of ${all} steps` : "";
  for (const note of document.querySelectorAll(".filtered")) {
    note.hidden = !filtering;
    note.textContent = `The timeline is filtered to ${byId("count").value}: ${filtersInWords()}.`;
  }
}

function showRelation(step, relation) {
  const { dataset } = step.querySelector("summary > span");
  if (relation) dataset.relation = relation;
  else delete dataset.relation;
}

function filtersInWords() {
  const kinds = chips.filter(isPressed).map((chip) => chip.firstChild.data.trim().toLowerCase());
  const touching = file.value && `touching ${file.selectedOptions[0].text}`;
  const holding = search.value && `with the text “${search.value}”`;
  return [kinds.join(" or "), touching, holding].filter(Boolean).join(", ");
}

function literal(character) {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

// A filter unfolds everything that matches, and the folds come back after it.
function keepFolds(filtering) {
  if (filtering) unfoldedBefore ??= new Set(groups.filter((group) => group.open));
  if (!unfoldedBefore) return;
  for (const group of groups) {
    group.open = unfoldedBefore.has(group) || (filtering ? !group.hidden : group.contains(current));
  }
  if (!filtering) unfoldedBefore = null;
}

function highlight(shown) {
  if (!CSS.highlights) return;
  const found = new Highlight();
  for (const step of shown) {
    if (found.size >= MOST_HIGHLIGHTS) break;
    for (const range of matches(step)) found.add(range);
  }
  CSS.highlights.set("found", found);
}

function* matches(step) {
  let left = 50;
  for (const element of traceText(step)) {
    const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    for (let node; (node = nodes.nextNode()); ) {
      for (const { 0: text, index } of node.data.matchAll(pattern)) {
        if (!left--) return;
        const [startOffset, endOffset] = [index, index + text.length];
        yield new StaticRange({ startContainer: node, startOffset, endContainer: node, endOffset });
      }
    }
  }
}

// A long text scrolls within its step, and the match can be anywhere in it.
function revealMatch(step) {
  const inText = (match) => match.startContainer.parentNode.closest("pre");
  const match = pattern && [...matches(step)].find(inText);
  if (!match) return;
  const [text, range] = [inText(match), new Range()];
  unfoldTo(text);
  range.setStart(match.startContainer, match.startOffset);
  text.scrollTop += range.getBoundingClientRect().y - text.getBoundingClientRect().y - 40;
}

function showAll(touching = "") {
  search.value = "";
  file.value = touching;
  for (const chip of chips) chip.setAttribute("aria-pressed", "false");
  applyFilters();
}

// A filter can be chosen far down the timeline, and its matches start at the top.
function filterFromTop() {
  applyFilters();
  if (byId("timeline").getBoundingClientRect().top < 0) byId("timeline").scrollIntoView();
}

applyFilters();
search.addEventListener("input", filterFromTop);
file.addEventListener("change", filterFromTop);
byId("turns").addEventListener("click", ({ target }) => {
  if (!target.matches(".files button")) return;
  showAll(target.value);
  scrollToShow(target.closest(".step"));
});
for (const chip of chips) {
  chip.addEventListener("click", () => {
    chip.setAttribute("aria-pressed", String(!isPressed(chip)));
    filterFromTop();
  });
}
