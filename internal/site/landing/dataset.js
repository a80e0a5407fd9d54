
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

// Where the publisher has set no web address, a citation gets the one at which the page was found.
const citedPage = byId("cite")?.dataset.page;
if (citedPage && location.protocol.startsWith("http")) {
  const address = new URL(citedPage, location.href).href.replace(/[{}\\^$]/g, encodeURIComponent);
  byId("cite-text").append(` ${address}`);
  byId("cite-bibtex").textContent = `${byId("cite-bibtex").textContent.slice(0, -1)}  url = {${address}},\n}`;
}
