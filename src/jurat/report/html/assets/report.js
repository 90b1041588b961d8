// What every page of a report does.

const byId = (id) => document.getElementById(id);

for (const button of document.querySelectorAll("button[aria-controls]")) {
  button.addEventListener("click", () => {
    const rows = byId(button.getAttribute("aria-controls"));
    rows.hidden = !rows.hidden;
    button.setAttribute("aria-expanded", !rows.hidden);
  });
}

// Paper cannot be unfolded, so every folded part is open for as long as the page is being printed.
const openedToPrint = new Set();

addEventListener("beforeprint", () => {
  document.documentElement.classList.add("printing");
  // A part may be filled only when it opens, and may then hold further folded parts.
  for (let closed; (closed = document.querySelectorAll("details:not([open])")).length; ) {
    for (const part of closed) {
      part.open = true;
      openedToPrint.add(part);
      // The browser's own event would come after the pages have been laid out.
      part.dispatchEvent(new Event("toggle"));
    }
  }
});

addEventListener("afterprint", () => {
  for (const part of openedToPrint) part.open = false;
  openedToPrint.clear();
  // After the browser's own toggle events, which are queued by now.
  setTimeout(() => document.documentElement.classList.remove("printing"));
});
