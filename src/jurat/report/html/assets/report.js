// What every page of a report does.

const byId = (id) => document.getElementById(id);

for (const button of document.querySelectorAll("button[aria-controls]")) {
  button.addEventListener("click", () => {
    const rows = byId(button.getAttribute("aria-controls"));
    rows.hidden = !rows.hidden;
    button.setAttribute("aria-expanded", !rows.hidden);
  });
}
