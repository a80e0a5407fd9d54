"use strict";
// The scripts are joined in order of name, and the page's own comes last to set them going.

const byId = (id) => document.getElementById(id);
const counted = (n) => n.toLocaleString("en");

// Strings among the children become text, never markup.
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const textOf = (value) => (value === null ? element("em", {}, "null") : value === "" ? element("em", {}, "empty") : value);

// Data comes as a script, because a page on a disk may not fetch. The promise gives nothing if it is missing.
function load(src) {
  return new Promise((resolve) => {
    const script = document.head.appendChild(element("script", { src }));
    script.onload = script.onerror = () => resolve(script.data);
  });
}

const gunzip = (bytes) => new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));

// A live region is read out whenever its text is set, even to what it was.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}
