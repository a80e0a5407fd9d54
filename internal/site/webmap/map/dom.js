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
async function load(src) {
  const data = await new Promise((resolve) => {
    const script = document.head.appendChild(element("script", { src }));
    script.onload = script.onerror = () => resolve(script.data);
  });
  return typeof data === "string" ? unpack(data).json() : data;
}

// A sample may go on from that of a checkpoint, which changes less often.
async function loadSample(src) {
  const data = await load(src);
  if (!data?.checkpoint) return data;
  const earlier = await load(src.replace(/[^/]*$/, data.checkpoint));
  const gone = new Set(data.gone);
  const rows = (earlier?.rows ?? []).filter((_, i) => !gone.has(i));
  return { ...data, thinned: data.thinned || earlier?.thinned, rows: rows.concat(data.rows) };
}

function unpack(base64) {
  const packed = atob(base64);
  return gunzip(new Uint8Array(packed.length).map((_, i) => packed.charCodeAt(i)));
}

const gunzip = (bytes) => new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));

// A live region is read out whenever its text is set, even to what it was.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}
