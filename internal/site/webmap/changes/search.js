
const MOST_FOUND = 1000;

// Returns the changes in the index that have some text, or nothing once isStale says so. Past the
// most that it lists, it still looks for the change whose key is exactly that text.
async function searchIndex(index, wanted, isStale) {
  const [found, escaped] = [[], JSON.stringify(wanted).slice(1, -1)];
  for (const part of index.parts) {
    const text = await unpack(part).text();
    if (isStale()) return undefined;
    if (!text.toLowerCase().includes(escaped)) continue;
    for (const line of text.split("\n")) {
      const full = found.length >= MOST_FOUND;
      if (!line.toLowerCase().includes(full ? `${escaped}"` : escaped)) continue;
      const f = labelled(JSON.parse(line));
      if (full ? hasKey(f, wanted) && found.length < 2 * MOST_FOUND : f.text.includes(wanted)) found.push(f);
    }
  }
  return found;
}

const hasKey = (f, wanted) => ` ${f.key}`.toLowerCase().endsWith(` ${wanted}`);

// Gives a change a title, and the text that a search looks in.
function labelled(f) {
  f.title = [f.key, f.name].filter(Boolean).join(" · ") || "Feature";
  f.text = [f.title, ...(f.values ?? []).flatMap((v) => [v[1] || "", v[2] || ""])].join("\n").toLowerCase();
  return f;
}
