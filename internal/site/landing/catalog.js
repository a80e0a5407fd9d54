"use strict";
const announce = (text) => { document.getElementById("status").textContent = text; };

const filter = document.getElementById("filter");
if (filter) {
  const items = [...document.querySelectorAll(".children li")];
  filter.hidden = false;
  filter.addEventListener("input", () => {
    const wanted = filter.value.trim().toLowerCase();
    for (const item of items) item.hidden = !item.textContent.toLowerCase().includes(wanted);
    announce(wanted && `${items.filter((item) => !item.hidden).length} of ${items.length} match.`);
  });
}
