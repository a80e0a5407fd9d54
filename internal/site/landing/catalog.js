"use strict";
const search = document.getElementById("search");
if (search) offerSearch(document.getElementById("collections"), document.getElementById("order"));

// Case and accents do not count.
function fold(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

function readCard(element) {
  const shown = [...element.querySelectorAll("h3, p")].map((part) => part.textContent);
  const { id, words, columns } = element.dataset;
  return {
    element, title: fold(shown[0]), text: fold([id, ...shown, words].join(" ")), columns: fold(columns),
    updated: element.querySelector("time")?.dateTime ?? "",
  };
}

// A card that is found by a column names it, since nothing else on the card would show why it is there.
function explain(card, words) {
  const hidden = words.filter((word) => !card.text.includes(word));
  if (!hidden.length && !card.note) return;
  card.note ??= card.element.querySelector("div").appendChild(document.createElement("p"));
  card.note.className = "found";
  card.note.hidden = !hidden.length;
  const names = card.element.dataset.columns.split(", ").filter((name) => hidden.some((word) => fold(name).includes(word)));
  card.note.textContent = `${names.length > 1 ? "Columns" : "Column"}: ${names.slice(0, 5).join(", ")}`;
}

function offerSearch(list, order) {
  const cards = [...list.children].map(readCard);
  let arranged = cards;

  function show() {
    const words = fold(search.value).split(/\s+/).filter(Boolean);
    for (const card of cards) {
      const found = words.every((word) => card.text.includes(word) || card.columns.includes(word));
      if (card.element.hidden === found) card.element.hidden = !found;
      if (found) explain(card, words);
      card.score = words.filter((word) => card.title.includes(word)).length;
    }
    const byUpdate = (a, b) => (a.updated < b.updated) - (a.updated > b.updated);
    const sorted = [...cards].sort(order?.value === "updated" ? byUpdate : (a, b) => b.score - a.score);
    const visible = sorted.filter((card) => !card.element.hidden);
    if (arranged.filter((card) => !card.element.hidden).some((card, i) => card !== visible[i])) {
      for (const card of sorted) list.append(card.element);
      arranged = sorted;
    }
    const total = cards.length.toLocaleString("en");
    document.getElementById("status").textContent = words.length ? `${visible.length.toLocaleString("en")} of ${total}` : total;
    document.getElementById("nothing").hidden = visible.length > 0;
  }

  // The address keeps the search, for links and for the way back. Browsers limit how often it may change.
  let pending;
  function remember() {
    clearTimeout(pending);
    pending = setTimeout(() => {
      const address = new URL(location.href);
      address.hash = search.value && new URLSearchParams({ q: search.value });
      history.replaceState(null, "", address);
    }, 200);
  }

  function recall() {
    search.value = new URLSearchParams(location.hash.slice(1) || location.search).get("q") ?? "";
    show();
  }

  for (const control of document.querySelectorAll(".search, .order")) control.hidden = false;
  search.addEventListener("input", show);
  search.addEventListener("input", remember);
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    list.querySelector("li:not([hidden]) a")?.focus();
  });
  order?.addEventListener("change", show);
  addEventListener("hashchange", recall);
  recall();
}
