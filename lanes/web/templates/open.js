// Copying a lesson, the filters, the project menu and the search key. Every page works without them.

for (const button of document.querySelectorAll(".copy")) {
  const text = button.previousElementSibling;
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(text);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

// The arrow keys change a closed list too, so only a choice with the pointer applies at once.
for (const list of document.querySelectorAll(".filters select")) {
  let byPointer = false;
  list.addEventListener("pointerdown", () => (byPointer = true));
  list.addEventListener("keydown", () => (byPointer = false));
  list.addEventListener("change", () => byPointer && list.form.requestSubmit());
}

{
  const menu = document.getElementById("project");
  addEventListener("click", ({ target }) => menu?.contains(target) || menu?.removeAttribute("open"));
  document.querySelector(".site").addEventListener("keydown", (event) => {
    if (event.key === "Escape" && menu?.open) {
      menu.open = false;
      menu.firstElementChild.focus();
    }
    if (event.target.matches("input")) event.stopPropagation(); // or a report's keys would act
  });
  // A report has its own search.
  addEventListener("keydown", (event) => {
    const field = [...document.querySelectorAll("input[name=q]")].at(-1);
    if (event.key !== "/" || event.defaultPrevented || event.target.matches("input, select")) return;
    event.preventDefault();
    field?.focus();
  });
}
