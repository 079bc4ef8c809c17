// The page is complete without this script. It adds the copy buttons and the search field.
for (const button of document.querySelectorAll(".command button")) {
  const source = button.closest(".command").querySelector("pre");
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(source); // a page served over plain HTTP has no clipboard
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

for (const search of document.querySelectorAll(".filters input[type=search]")) {
  search.hidden = false;
  search.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const card of document.querySelectorAll("article[data-words]")) {
      card.hidden = !words.every((word) => card.dataset.words.toLowerCase().includes(word));
    }
  });
}
