"""How a form's fields are arranged on the page."""

from dataclasses import dataclass, field
from typing import Any

from django import forms

from orders.admin.commands.fields import ShopsForm


@dataclass
class Section:
    """Fields that are shown together: side by side, or as a table if it has headings."""

    legend: str
    headings: list[str] = field(default_factory=list)
    #: Each has its text cells and then its fields' names.
    rows: list[tuple[list[Any], list[str]]] = field(default_factory=list)
    grows: bool = False
    hint: str = ""
    #: It is rarely used, so it shows only when asked for.
    folded: bool = False
    #: The same for a table's columns after so many.
    plain_columns: int | None = None


class SectionedForm(ShopsForm):
    sections: list[Section]

    def layout(self) -> list[tuple[Section, list[tuple[list[Any], list[forms.BoundField]]]]]:
        sections = [section for section in self.sections if any(names for _, names in section.rows)]
        for section in sections:
            for name in (name for _, names in section.rows for name in names if section.headings):
                self.fields[name].widget.attrs["aria-label"] = self.fields[name].label
        return [(s, [(cells, [self[name] for name in names]) for cells, names in s.rows]) for s in sections]

    def folds(self) -> bool:
        return any(section.folded or section.plain_columns for section in self.sections)

    def uses_folded(self) -> bool:
        """Whether anything that is folded away has been filled in or is wrong, and so has to show."""
        folded = (
            name
            for section in self.sections
            for _, names in section.rows
            for name in (names if section.folded else names[section.plain_columns or len(names) :])
        )
        return any(self.data.get(name) or name in self.errors for name in folded)
