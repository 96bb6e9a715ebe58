// What was typed outlasts a sign-in. A form's changed fields stay in this tab from sending it until they have arrived.
"use strict";

{
  const KEY = "orderkeep.draft";
  const user = document.querySelector("#account a")?.textContent;
  const forms = [...document.querySelectorAll("main form[method=post]:not(#changelist-form)")];
  const target = (form) => new URL(form.getAttribute("action") ?? "", location.href).pathname;
  const ticks = (field) => field.matches("[type=checkbox], [type=radio]");
  const nameOf = (field) => (ticks(field) ? `${field.name}=${field.value}` : field.name);
  const read = (field) =>
    ticks(field) ? field.checked : field.multiple ? [...field.selectedOptions].map((o) => o.value) : field.value;
  const fieldsOf = (form) =>
    [...form.querySelectorAll(":is(input, select, textarea)[name]")].filter(
      (field) => !field.matches("[type=hidden], [type=password], [type=file], [type=submit], [autocomplete=one-time-code]"),
    );

  const restore = (form, typed) => {
    const missing = () => Object.keys(typed).some((name) => /\.\d+\./.test(name) && !form.elements[name.split("=")[0]]);
    for (let added = 0; added < 1000 && missing(); added++) form.querySelector("[data-add-row]")?.click();
    for (const field of fieldsOf(form).filter((field) => nameOf(field) in typed)) {
      const value = typed[nameOf(field)];
      if (ticks(field)) field.checked = value;
      else if (field.multiple) for (const option of field.options) option.selected = value.includes(option.value);
      else field.value = value;
      field.closest("details")?.setAttribute("open", "");
      field.dispatchEvent(new Event("input", { bubbles: true }));
    }
    const notice = Object.assign(document.createElement("p"), { className: "notice info", role: "status" });
    notice.textContent = "You had to sign in again, so nothing was done. What you typed is here.";
    form.prepend(notice);
  };

  let draft = JSON.parse(sessionStorage.getItem(KEY));
  const keep = (kept) => ((draft = kept) ? sessionStorage.setItem(KEY, JSON.stringify(kept)) : sessionStorage.removeItem(KEY));
  const turnedAway = !document.querySelector("#menu") || performance.getEntriesByType("navigation")[0]?.responseStatus === 403;

  for (const form of turnedAway ? [] : forms) {
    const shown = new Map(fieldsOf(form).map((field) => [field, JSON.stringify(read(field))]));
    form.addEventListener("submit", () => {
      const typed = draft?.target === target(form) ? draft.typed : {};
      for (const field of fieldsOf(form)) {
        if (JSON.stringify(read(field)) !== shown.get(field) || nameOf(field) in typed) typed[nameOf(field)] = read(field);
      }
      keep(Object.keys(typed).length ? { user, target: target(form), typed } : null);
    });
  }

  if (draft && turnedAway) {
    keep({ ...draft, interrupted: true });
  } else if (draft) {
    const own = forms.filter((form) => draft.user === user && target(form) === draft.target);
    const form = own.find((form) => fieldsOf(form).some((field) => nameOf(field) in draft.typed)) ?? own[0];
    if (form && draft.interrupted) {
      restore(form, draft.typed);
      keep({ ...draft, interrupted: false });
    } else if (draft.user !== user || !(draft.interrupted || form?.matches("[data-typed], :has(.errorlist)"))) {
      keep(null);
    }
  }
  document.querySelector("#logout-form")?.addEventListener("submit", () => keep(null));

  // A sign-in in another tab replaces the token that this page was given.
  document.addEventListener("submit", (event) => renewToken(event.target));
}
