// Conveniences of the settings and sign-in pages. Each works without them.
"use strict";

// Signing in replaces the session. After a double click, the browser would drop the answer that brings the new one.
for (const form of document.querySelectorAll("form[data-single]")) {
  let sent = -Infinity;
  form.addEventListener("submit", (event) => {
    if (event.timeStamp - sent < 1000) event.preventDefault();
    else sent = event.timeStamp;
  });
}

for (const button of document.querySelectorAll("[data-back]")) {
  button.hidden = history.length < 2;
  button.addEventListener("click", () => history.back());
}

// On a phone a list has no heading row, so each cell names its column.
for (const table of document.querySelectorAll(".results > #result_list")) {
  const labels = [...table.tHead.rows[0].cells].map((cell) => cell.querySelector(".text").textContent.trim());
  for (const row of table.tBodies[0].rows) for (const cell of row.cells) cell.dataset.label = labels[cell.cellIndex];
  table.classList.add("labelled");
}

// A mail's preview follows what is typed, and its standard text follows the choice of another kind.
for (const form of document.querySelectorAll("[data-mail-preview]")) {
  const parts = [form.elements.subject, form.elements.body].filter(Boolean);
  const standard = new Map(parts.map((part) => [part, part.defaultValue]));
  let timer, latest;
  const refresh = async () => {
    latest?.abort();
    latest = new AbortController();
    const { kind, shop } = form.dataset;
    const body = new URLSearchParams({ kind, shop, ...Object.fromEntries(new FormData(form)) });
    const untouched = form.elements.kind ? parts.filter((part) => part.value === standard.get(part)) : [];
    const following = body.get("kind") === kind ? [] : untouched;
    for (const name of ["_once", "_shown", ...following.map((part) => part.name)]) body.delete(name);
    const options = { method: "POST", body, redirect: "error", signal: latest.signal };
    const answer = await fetch(form.dataset.mailPreview, options).then((response) => response.json()).catch(() => null);
    if (!answer) return;
    form.dataset.kind = body.get("kind");
    for (const part of following) standard.set(part, (part.value = answer.standard[part.name]));
    document.querySelector("#mail-preview").innerHTML = answer.preview;
    document.querySelector("#mail-variables").innerHTML = answer.variables;
  };
  form.addEventListener("input", (event) => {
    clearTimeout(timer);
    timer = setTimeout(refresh, event.target.matches("select") ? 0 : 300);
  });
}
