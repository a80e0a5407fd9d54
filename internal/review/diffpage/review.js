
// The viewer knows one map to a document. So each collection's gets a frame with this same style
// and script, once the reader comes near it.
if (byId("data")) {
  new ResizeObserver(() => (frameElement.style.height = `${document.body.offsetHeight}px`)).observe(document.body);
} else {
  const script = document.currentScript.outerHTML;
  const style = document.querySelector("style").outerHTML;
  const near = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      near.unobserve(target);
      const srcdoc = `<!doctype html><html lang="en">${style}<body class="framed">${target.firstChild.innerHTML}${script}`;
      target.replaceChildren(element("iframe", { title: target.dataset.title, srcdoc }));
    }
  }, { rootMargin: "400%" });
  for (const holder of document.querySelectorAll(".holder")) near.observe(holder);
}
