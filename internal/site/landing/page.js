"use strict";
const announce = (text) => { document.getElementById("status").textContent = text; };

// The clipboard's own interface is refused on plain http and in a sandbox.
async function copy(code) {
  getSelection().selectAllChildren(code);
  if (document.execCommand("copy")) return true;
  return navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
}

for (const button of document.querySelectorAll(".copy")) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    button.textContent = await copy(button.closest("figure").querySelector("code")) ? "Copied" : "Selected";
    announce(button.textContent);
    setTimeout(() => { button.textContent = "Copy"; announce(""); }, 2000);
  });
}
