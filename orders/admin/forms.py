"""The form of any message, built from its declaration."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from django import forms
from django.http import HttpRequest, QueryDict

from actors import Command, Invalid, Message, Refused, execute
from actors.models import Actor
from orders import validation
from orders.admin import prefill
from orders.admin.access import signature
from orders.admin.declared import Input, explain, inputs_of, label
from orders.admin.fields import ShopsForm, field_for, plain
from orders.models import Order
from orders.values import MOST_LINES

_SPARE_ROWS = 3


@dataclass
class Section:
    """Fields that are shown together: side by side, or as a table if it has headings."""

    legend: str
    headings: list[str] = field(default_factory=list)
    #: Each has its text cells and then its fields' names.
    rows: list[tuple[list[Any], list[str]]] = field(default_factory=list)
    grows: bool = False


class MessageForm(ShopsForm):
    """Without an order, it asks only for `inputs` and guesses nothing."""

    #: Set once the form is valid.
    message: Message

    def __init__(
        self,
        cls: type[Message],
        data: QueryDict | None = None,
        *,
        order: Order | None = None,
        inputs: list[Input] | None = None,
        currency: str = "",
        **options: Any,
    ) -> None:
        super().__init__(data, **options)
        self.cls, self.order, self.currency = cls, order, order.currency if order else currency
        self.sections = [Section("", rows=[([], list(self.fields))])]
        self._readers: dict[str, Callable[[], Any]] = {}
        #: Fields by the path under which a refusal names them, where the two differ.
        self._paths: dict[str, str] = {}
        self._inputs = inputs_of(cls) if inputs is None else inputs
        for input in self._inputs:
            guess = prefill.value(order, cls.stored_name, input) if order else None
            if not input.members:
                self._readers[input.name] = self._single(input, guess)
            elif not input.is_list:
                self._readers[input.name] = self._group(input, guess)
            elif order and [(m.name, m.children) for m in input.members] == [("id", "lines"), ("quantity", None)]:
                self._readers[input.name] = self._units(input, order)
            else:
                self._readers[input.name] = self._rows(input)

    def _add(self, name: str, input: Input, guess: Any = None) -> forms.Field:
        choices = prefill.choices(self.order, input.children) if self.order and input.children else []
        self.fields[name] = made = field_for(input, self.currency, choices)
        if guess is not None:
            made.initial = guess
        return made

    def _typed(self, names: dict[str, str]) -> dict[str, Any]:
        values = {member: plain(self.cleaned_data.get(name)) for member, name in names.items()}
        return {member: value for member, value in values.items() if value not in (None, "")}

    def _single(self, input: Input, guess: Any) -> Callable[[], Any]:
        made = self._add(input.name, input, guess)
        if input.is_money and self.order:
            made.label = f"{made.label} in {self.currency}"
        if self.sections[-1].legend:
            self.sections.append(Section("", rows=[([], [])]))
        self.sections[-1].rows[0][1].append(input.name)
        # Emptying a prefilled text clears it, whereas an empty optional one is left out.
        keeps_empty = input.required or guess
        return lambda: value if (value := plain(self.cleaned_data[input.name])) != "" or keeps_empty else None

    def _group(self, input: Input, guess: Any) -> Callable[[], Any]:
        names = {member.name: f"{input.name}.{member.name}" for member in input.members}
        for member in input.members:
            self._add(names[member.name], member, getattr(guess, member.name, None)).required &= input.required
        self.sections.append(Section(label(input.name), rows=[([], list(names.values()))]))
        return lambda: self._typed(names) or ({} if guess else None)

    def _units(self, input: Input, order: Order) -> Callable[[], Any]:
        count, heading, prefilled = prefill.units(self.cls.stored_name)
        takes_zero = not getattr(input.members[1].type, "ge", 0)
        lines = {f"{input.name}.{line.id}": line for line in order.lines if takes_zero or getattr(line, count)}
        for name, line in lines.items():
            initial = getattr(line, count) if prefilled else None
            self.fields[name] = forms.IntegerField(
                label=f"Units of {line}", min_value=0, required=False, initial=initial
            )
        rows = [([line, line.sku, getattr(line, count)], [name]) for name, line in lines.items()]
        self.sections.append(Section(label(input.name), ["Item", "SKU", heading, "Units"], rows))

        def read() -> Any:
            typed = ((line.id, self.cleaned_data[name]) for name, line in lines.items())
            units = [{"id": id, "quantity": units} for id, units in typed if units or (takes_zero and units == 0)]
            # To most commands no lines means all of them, which is not what emptying the form asks for.
            if not units and (prefilled or input.required):
                raise forms.ValidationError("Enter the units of at least one line.")
            return units or None

        return read

    def _rows(self, input: Input) -> Callable[[], Any]:
        posted = {int(m[1]) for name in self.data if (m := re.match(rf"{input.name}\.(\d{{1,5}})\.", name))}
        numbers = sorted(posted | set(range(_SPARE_ROWS)))[:MOST_LINES]
        rows = [{member.name: f"{input.name}.{number}.{member.name}" for member in input.members} for number in numbers]
        for row in rows:
            for member in input.members:
                self._add(row[member.name], member).required = False
        headings = [label(member.name) for member in input.members]
        self.sections.append(Section(label(input.name), headings, [([], list(r.values())) for r in rows], grows=True))

        def read() -> Any:
            filled = [row for row in rows if any(not isinstance(v, bool) for v in self._typed(row).values())]
            for at, row in enumerate(filled):
                self._paths |= {f"{input.name}[{at}].{member}": name for member, name in row.items()}
            if not filled and input.required:
                raise forms.ValidationError(f"Fill in at least one of the {input.name}.")
            return [self._typed(row) for row in filled] or None

        return read

    def clean(self) -> None:
        if self.errors:
            return
        self.values = {name: value for name, read in self._readers.items() if (value := read()) is not None}
        try:
            self.message = validation.validated(self.cls, self.values)
        except Invalid as refusal:
            self.refuse(refusal)

    def refuse(self, refusal: Refused) -> None:
        """Show it beside the fields that it names, or else above the form."""
        asked = {input.name for input in self._inputs} | self.fields.keys()
        left_out = {input.name for input in inputs_of(self.cls)} - asked
        for path, said in refusal.details.get("errors", {"": [explain(refusal)]}).items():
            name = self._paths.get(path, path)
            if name in self.fields:
                self.add_error(name, said)
            elif name not in left_out:
                self.add_error(None, [f"{label(name)}: {text}" if name else text for text in said])

    def layout(self) -> list[tuple[Section, list[tuple[list[Any], list[forms.BoundField]]]]]:
        sections = [section for section in self.sections if any(names for _, names in section.rows)]
        for section in sections:
            for name in (name for _, names in section.rows for name in names if section.headings):
                self.fields[name].widget.attrs["aria-label"] = self.fields[name].label
        return [(s, [(cells, [self[name] for name in names]) for cells, names in s.rows]) for s in sections]


def new_token() -> str:
    """Names one showing of a form, so that sending it twice acts once."""
    return uuid4().hex


class OnceForm(MessageForm):
    """Each showing of it acts once, however often it is sent."""

    token = forms.SlugField(max_length=64, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.initial["token"] = new_token()

    def key(self, request: HttpRequest) -> str:
        return f"admin:{request.user.pk}:{self.cleaned_data['token']}"

    def send(self, request: HttpRequest, model: type[Actor[Any]], tenant: str, key: str) -> int | None:
        """Gives the actor's id. If it refuses, the form shows why and is ready for another try."""
        sender = {"idempotency_key": self.key(request), **signature(request)}
        try:
            return execute([Command(model, self.message, tenant=tenant, key=key, **sender)])[0].check().id
        except Refused as refusal:
            self.data = request.POST.dict() | {"token": new_token()}
            self.refuse(refusal)
            return None
