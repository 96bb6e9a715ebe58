"""The form of any message, built from its declaration."""

import re
from collections.abc import Callable
from typing import Any, Self, cast

from django import forms
from django.http import QueryDict

from actors import Invalid, Message, Refused, validation
from orders import money
from orders.admin.commands import choices, prefill, units
from orders.admin.commands.declared import Input, explain, inputs_of, label, with_labels
from orders.admin.commands.fields import UnitsField, field_for, plain
from orders.admin.commands.sections import Section, SectionedForm
from orders.messages import NewLine, Reorder, Replacing
from orders.models import Order
from orders.models.location import Locations, locations_of
from orders.rules import handovers
from orders.values import MOST_LINES, MOST_UNITS

_SPARE_ROWS = 3
#: Of a new line.
USUAL_COLUMNS = "sku", "name", "quantity", "unit_price", "tax_rate", "requires_shipping"


class MessageForm(SectionedForm):
    """Without an order, it asks only for `inputs` and guesses nothing."""

    #: Set once the form is valid.
    message: Message
    #: If a form names the inputs that are usually filled in, they come in this order, and the others are folded
    #: away. A column of a table is named as `lines.sku`.
    usual: tuple[str, ...] = ()

    def __init__(
        self,
        cls: type[Message],
        data: QueryDict | None = None,
        *,
        order: Order | None = None,
        inputs: list[Input] | None = None,
        currency: str = "",
        locations: Locations | None = None,
        **options: Any,
    ) -> None:
        super().__init__(data, **options)
        self.cls, self.order, self.currency = cls, order, order.currency if order else currency
        self.sections = [Section("", rows=[([], list(self.fields))])]
        self._readers: dict[str, Callable[[], Any]] = {}
        #: Fields by the path under which a refusal names them, where the two differ.
        self._paths: dict[str, str] = {}
        #: The fields that take the quantities of new lines.
        self._new_units: list[str] = []
        self._inputs = inputs_of(cls) if inputs is None else inputs
        if order and any(input.is_location for input in self._inputs):
            locations = locations_of(order.tenant)
        self._locations = [(one.name, str(one)) for one in locations.open] if locations and locations.several else []
        self._inputs = [input for input in self._inputs if self._locations or input.required or not input.is_location]
        self._is_edit = prefill.is_edit(cls.stored_name)
        if order:
            self._inputs = prefill.asked(order, cls.stored_name, self._inputs)
        for input in _usual_first(self._inputs, self.usual):
            guess = prefill.value(order, cls.stored_name, input) if order else None
            if not input.members:
                self._readers[input.name] = self._single(input, guess)
            elif not input.is_list:
                self._readers[input.name] = self._group(input, guess)
            elif order and [(m.name, m.children) for m in input.members[:2]] == [("id", "lines"), ("quantity", None)]:
                self._readers[input.name] = self._units(input, order)
            else:
                self._readers[input.name] = self._rows(input)

    def _is_rare(self, name: str) -> bool:
        return bool(self.usual) and name not in self.usual

    def _add(self, name: str, input: Input, guess: Any = None) -> forms.Field:
        offered = choices.of(self.order, self.cls.stored_name, input) if self.order else []
        self.fields[name] = made = field_for(input, self.currency, self._locations if input.is_location else offered)
        if guess is not None:
            made.initial = guess
        return made

    def _typed(self, names: dict[str, str]) -> dict[str, Any]:
        values = {member: plain(self.cleaned_data.get(name)) for member, name in names.items()}
        return {member: value for member, value in values.items() if value not in (None, "")}

    def _is_untouched(self, name: str) -> bool:
        return as_shown(self.cleaned_data[name]) == as_shown(self[name].initial)

    def _single(self, input: Input, guess: Any) -> Callable[[], Any]:
        made = self._add(input.name, input, guess)
        if input.is_money and self.order:
            made.label = f"{made.label} in {self.currency}"
        elif input.name == "shipping" and self.order:
            made.label = f"The shipping, {money.show(self.order.shipping_amount, self.currency)}"
        elif input.name == "reference" and issubclass(self.cls, Replacing | Reorder):
            made.label = "The new order's reference" + ("" if input.required else ", if you want to choose it")
        if self.sections[-1].legend or self.sections[-1].folded != self._is_rare(input.name):
            self.sections.append(Section("", rows=[([], [])], folded=self._is_rare(input.name)))
        self.sections[-1].rows[0][1].append(input.name)

        def read() -> Any:
            value = plain(self.cleaned_data[input.name])
            if self._is_edit and as_shown(value) == as_shown(guess):
                return None
            # Emptying a prefilled text clears it, whereas an empty optional one is left out.
            return value if value != "" or input.required or guess else None

        return read

    def _group(self, input: Input, guess: Any) -> Callable[[], Any]:
        names = {member.name: f"{input.name}.{member.name}" for member in input.members}
        for member in input.members:
            self._add(names[member.name], member, getattr(guess, member.name, None)).required &= input.required
        self.sections.append(
            Section(label(input.name), rows=[([], list(names.values()))], folded=self._is_rare(input.name))
        )

        def read() -> Any:
            # A field holds its text on one line and trimmed, so sending an untouched one back could change it.
            kept = {m: self[name].initial for m, name in names.items() if guess and self._is_untouched(name)}
            if guess and kept.keys() == names.keys():
                return None
            return self._typed(names) | kept or None

        return read

    def _units(self, input: Input, order: Order) -> Callable[[], Any]:
        count, heading, prefilled = prefill.units(order, command := self.cls.stored_name)
        # Each row is one line already, so there is no SKU to ask for.
        _, quantity, *extras = (member for member in input.members if member.name != "sku")
        takes_zero = not getattr(quantity.type, "ge", 0)
        more = (f"New {label(extra.name).lower()}" if self._is_edit else label(extra.name) for extra in extras)
        headings = ["Item", "SKU", heading, "Units", *more]
        hint = units.HINTS.get(command, "").format(currency=self.currency)
        self.sections.append(section := Section(label(input.name), headings, hint=hint))
        rows: dict[int, dict[str, str]] = {}
        for line in order.lines:
            if not (takes_zero or count(line)):
                continue
            name, initial = f"{input.name}.{line.id}", count(line) if prefilled else None
            self.fields[name] = UnitsField(
                label=f"Units of {line}", min_value=0, max_value=MOST_UNITS, required=False, initial=initial
            )
            rows[line.id] = row = {"quantity": name} | {extra.name: f"{name}.{extra.name}" for extra in extras}
            for extra in extras:
                made = self._add(row[extra.name], extra)
                made.label, made.required = f"{label(extra.name)} of {line}", False
            section.rows.append(([line, line.sku, count(line)], list(row.values())))

        def read() -> Any:
            typed = {id: self._typed(row) for id, row in rows.items()}
            quantities = (row["quantity"] for row in rows.values())
            if self._is_edit:
                filled = units.edited(order, typed, adds=any(self.cleaned_data.get(name) for name in self._new_units))
            elif prefilled and self._names_a_sender(order) and all(map(self._is_untouched, quantities)):
                return None
            else:
                parcel = bool(self.cleaned_data.get("shipment"))
                filled = units.picked(command, typed, needed=prefilled or input.required, names_a_parcel=parcel)
            self._name_rows(input, [rows[id] for id in filled])
            return [{"id": id, **row} for id, row in filled.items()] or None

        return read

    def _names_a_sender(self, order: Order) -> bool:
        """The table starts with the units of all locations, so choosing one that has some narrows it to those."""
        name = self.cleaned_data.get("location")
        return bool(name) and locations_of(order.tenant).named(name).number in handovers.to_ship_from(order)

    def _name_rows(self, input: Input, rows: list[dict[str, str]]) -> None:
        for at, row in enumerate(rows):
            self._paths |= {f"{input.name}[{at}].{member}": name for member, name in row.items()}

    def _rows(self, input: Input) -> Callable[[], Any]:
        posted = {int(m[1]) for name in self.data if (m := re.match(rf"{input.name}\.(\d{{1,5}})\.", name))}
        numbers = sorted(posted | set(range(_SPARE_ROWS)))[:MOST_LINES]
        usual = self.usual or (tuple(f"{input.name}.{name}" for name in USUAL_COLUMNS) if input.held is NewLine else ())
        members = _usual_first(input.members, usual, f"{input.name}.")
        rows = [{member.name: f"{input.name}.{number}.{member.name}" for member in members} for number in numbers]
        for row in rows:
            for member in members:
                self._add(row[member.name], member).required = False
        section = Section(label(input.name), [label(member.name) for member in members], grows=True)
        section.rows, section.folded = [([], list(row.values())) for row in rows], self._is_rare(input.name)
        if self.order and input.held is NewLine:
            section.hint = (
                f"Prices are in {self.currency}, {'with' if self.order.prices_include_tax else 'before'} tax."
            )
        self._new_units += [row["quantity"] for row in rows if input.held is NewLine]
        if usual and (rare := sum(f"{input.name}.{member.name}" not in usual for member in members)):
            section.plain_columns = len(members) - rare
        self.sections.append(section)

        def read() -> Any:
            filled = [row for row in rows if any(not isinstance(v, bool) for v in self._typed(row).values())]
            self._name_rows(input, filled)
            if not filled and input.required:
                raise forms.ValidationError(f"Fill in at least one of the {input.name}.")
            return [self._typed(row) for row in filled] or None

        return read

    def clean(self) -> None:
        if self.errors:
            return
        self.values = {name: value for name, read in self._readers.items() if (value := read()) is not None}
        if self._is_edit and not self.values:
            raise forms.ValidationError("Nothing has been changed.")
        try:
            self.message = self.complete(validation.validated(self.cls, self.values))
        except Invalid as refusal:
            self.refuse(refusal)

    def complete(self, message: Any) -> Message:
        """A form may fill in what staff have left out, or raise `Invalid`."""
        return cast(Message, message)

    def refuse(self, refusal: Refused) -> None:
        """Show it beside the fields that it names, or else above the form."""
        asked = {input.name for input in self._inputs} | self.fields.keys()
        left_out = {input.name for input in inputs_of(self.cls)} - asked
        for path, said in refusal.details.get("errors", {"": [explain(refusal)]}).items():
            name, said = self._paths.get(path, path), list(map(with_labels, said))
            if name in self.fields:
                self.add_error(name, said)
            elif name not in left_out:
                self.add_error(None, [f"{label(name)}: {text}" if name else text for text in said])

    def shown(self) -> QueryDict:
        """What a browser would send of the form as it stands."""
        data = QueryDict(mutable=True)
        for each in self:
            if (value := each.value()) is not None and value is not False:
                data[each.name] = str(value)
        return data

    def without_waiting_for_a_reason(self) -> Self:
        """A reason changes no outcome, so a rehearsal need not wait for one to be typed."""
        self.data = typed = self.data.copy()  # type: ignore[attr-defined]
        for name, each in self.fields.items():
            if each.required and isinstance(each.widget, forms.Textarea) and not typed.get(name, "").strip():
                typed[name] = "…"
        return self


def _usual_first(inputs: list[Input], usual: tuple[str, ...], prefix: str = "") -> list[Input]:
    places = {name: at for at, name in enumerate(usual)}
    return sorted(inputs, key=lambda input: places.get(prefix + input.name, len(places)))


def as_shown(value: Any) -> str:
    return re.sub(r"[\r\n]", "", "" if value is None else str(value)).strip()
