// Conveniences. Every page works without them.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const renewToken = (form) => {
  const token = document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];
  if (token && form.elements.csrfmiddlewaretoken) form.elements.csrfmiddlewaretoken.value = token;
};

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, textarea, select");
  if (event.key === "/" && !typing && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    document.querySelector("#find input")?.select();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) {
    event.target.form.requestSubmit();
  } else if (event.key === "Escape" && !event.target.matches("textarea") && !document.querySelector("[data-typed]")) {
    document.querySelector("[data-escape]")?.click();
  }
});

// A command's form says what it would do, whenever typing pauses.
for (const form of all("#command, [data-previews]")) {
  const preview = form.querySelector("#preview");
  let timer, latest;
  const refresh = async () => {
    latest?.abort();
    latest = new AbortController();
    renewToken(form);
    const body = new URLSearchParams(new FormData(form));
    body.set("_preview", "1");
    try {
      const response = await fetch(form.action, { method: "POST", body, redirect: "error", signal: latest.signal });
      preview.innerHTML = response.ok ? await response.text() : "";
      preview.ariaBusy = null;
    } catch (error) {
      if (error.name !== "AbortError") preview.replaceChildren();
    }
  };
  form.addEventListener("input", () => {
    form.dataset.typed = "";
    clearTimeout(timer);
    if (!preview) return;
    latest?.abort();
    preview.ariaBusy = "true";
    timer = setTimeout(refresh, 250);
  });
  form.addEventListener("submit", () => {
    // What is confirmed is what the page shows at this moment.
    clearTimeout(timer);
    latest?.abort();
  });
  form.querySelector(form.querySelector("#unconfirmed") ? "button.primary" : "fieldset :is(input, select, textarea), button")?.focus({ preventScroll: true });
}

// A phone order follows its shop's currency, kind of prices and payment methods.
for (const script of all("#habits")) {
  const habits = JSON.parse(script.textContent);
  const { shop, habits_of, currency, prices_include_tax, payment_method } = document.querySelector("[data-previews]").elements;
  const follow = () => {
    const [was, now] = [habits[habits_of.value], habits[shop.value]];
    if (!was || !now) return;
    if (currency.value === was.fields.currency) currency.value = now.fields.currency;
    if (prices_include_tax.checked === was.fields.prices_include_tax) prices_include_tax.checked = now.fields.prices_include_tax;
    for (const option of payment_method.options) option.hidden = option.disabled = !now.methods.includes(option.value);
    if (payment_method.selectedOptions[0]?.disabled) payment_method.value = "card";
    habits_of.value = shop.value;
  };
  shop.addEventListener("input", follow);
  follow();
}

for (const button of all("[data-add-row]")) {
  button.addEventListener("click", () => {
    const rows = button.closest("fieldset").querySelector("tbody");
    const row = rows.lastElementChild.cloneNode(true);
    for (const error of all(".errorlist", row)) error.remove();
    for (const input of all("input, select, textarea", row)) {
      input.name = input.name.replace(/\.(\d+)\./, (_, number) => `.${Number(number) + 1}.`);
      input.id = `id_${input.name}`;
      input.removeAttribute("aria-invalid");
      if (input.type !== "checkbox") input.value = "";
    }
    rows.append(row);
    row.querySelector("input")?.focus();
  });
}

for (const toggle of all("#changelist-form.card #action-toggle")) {
  const boxes = all("[name=_selected_action]");
  const across = document.querySelector("[name=select_across]");
  let last;
  for (const master of [toggle, across]) {
    master.addEventListener("change", () => {
      for (const box of [toggle, ...boxes]) box.checked = master.checked;
      across.checked &&= master.checked;
    });
  }
  boxes.forEach((box, at) =>
    box.addEventListener("click", (event) => {
      const range = event.shiftKey && last !== undefined ? boxes.slice(Math.min(at, last), Math.max(at, last)) : [];
      range.forEach((other) => (other.checked = box.checked));
      last = at;
      if (!box.checked) across.checked = toggle.checked = false;
    }),
  );
}

// A page that waits for a worker follows its progress, and loads again at the end.
for (const live of all("[data-live]")) {
  const follow = async () => {
    const text = await fetch(location.href).then((response) => response.text(), () => null);
    const now = text && new DOMParser().parseFromString(text, "text/html").querySelector("[data-live]");
    if (text && !now) return location.reload();
    if (now) live.replaceChildren(...now.childNodes);
    setTimeout(follow, 1000);
  };
  setTimeout(follow, 500);
}

for (const button of all("[data-print]")) button.addEventListener("click", () => print());
document.querySelector("#menu [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
