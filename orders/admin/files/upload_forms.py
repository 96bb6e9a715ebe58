"""The forms for a file, and for how it is read."""

from typing import Any

from django import forms
from django.template.defaultfilters import filesizeformat

from orders import files
from orders.admin.commands.fields import ShopField, ShopsForm
from orders.models import SavedMapping, Upload
from orders.models.location import locations_of
from orders.models.shop import method_label

MOST_BYTES = 100 * 2**20
_OWN_OPTIONS = {name for kind in files.KINDS.values() for name in kind.options}


class OptionsForm(ShopsForm):
    currency = forms.CharField(label="Currency", required=False, max_length=3, help_text="For rows that name none.")
    carrier = forms.CharField(label="Carrier", required=False, max_length=255, help_text="For rows that name none.")
    location = forms.ChoiceField(label="Location", required=False, help_text="For rows that name none.")
    method = forms.ChoiceField(label="Book them as", initial="transfer")
    again = forms.BooleanField(label="Apply it although it has been loaded before", required=False)
    decimal = forms.ChoiceField(
        label="Decimal mark", required=False, choices=[("", "As the file shows"), (".", "1,234.50"), (",", "1.234,50")]
    )
    dates = forms.ChoiceField(
        label="Dates",
        required=False,
        choices=[("", "As the file shows"), ("dmy", "Day first"), ("mdy", "Month first"), ("ymd", "Year first")],
    )
    encoding = forms.CharField(label="Encoding", required=False, max_length=40, help_text="Such as cp1251.")
    sheet = forms.CharField(label="Sheet", required=False, max_length=100, help_text="Of a workbook.")
    columns = forms.CharField(label="Map", required=False, max_length=5000, widget=forms.Textarea({"rows": 3}))
    ignore = forms.CharField(
        label="Columns to ignore",
        required=False,
        max_length=5000,
        widget=forms.Textarea({"rows": 2}),
        help_text="One a line.",
    )
    save_as = forms.CharField(
        label="Save these settings as", required=False, max_length=100, help_text="A name, to choose for the next file."
    )

    def __init__(self, data: Any, kind: files.Kind, upload: Upload) -> None:
        options = upload.options
        columns = "\n".join(f"{field}={column}" for field, column in options.get("columns", {}).items())
        super().__init__(data, initial=options | {"columns": columns, "ignore": "\n".join(options.get("ignore", []))})
        method: Any = self.fields["method"]
        method.choices = [(name, method_label(name)) for name in upload.shop.methods]
        locations = locations_of(upload.shop_id)
        location: Any = self.fields["location"]
        location.choices = [("", "—"), *((one.name, str(one)) for one in locations.open)]
        for name in _OWN_OPTIONS - set(kind.options) | (set() if locations.several else {"location"}):
            del self.fields[name]
        explained = "One field=Column a line, by its heading or as #3."
        self.fields["columns"].help_text = f"{explained} The fields are {', '.join(kind.fields)}."

    def clean_columns(self) -> dict[str, str]:
        pairs = [line.partition("=") for line in self.cleaned_data["columns"].splitlines() if line.strip()]
        if not all(sign for _, sign, _ in pairs):
            raise forms.ValidationError("Write each line as field=Column, such as reference=Invoice number.")
        return {field.strip(): column.strip() for field, _, column in pairs}

    def clean_ignore(self) -> list[str]:
        return [line.strip() for line in self.cleaned_data["ignore"].splitlines() if line.strip()]


#: What messages call each option, in place of the command line's name for it.
LABELS = {"map" if name == "columns" else name: str(field.label) for name, field in OptionsForm.base_fields.items()}


class UploadForm(ShopsForm):
    kind = forms.ChoiceField(label="What is in it", widget=forms.RadioSelect)
    shop = ShopField()
    file = forms.FileField(help_text=f"CSV or XLSX, up to {MOST_BYTES // 2**20} MB.")
    mapping = forms.ModelChoiceField(
        SavedMapping.objects.none(), label="Saved settings", required=False, empty_label="None"
    )

    def offer(self, kinds: dict[str, files.Kind], mappings: Any) -> None:
        kind: Any = self.fields["kind"]
        kind.choices, kind.initial = [(name, name) for name in kinds], next(iter(kinds))
        mapping: Any = self.fields["mapping"]
        mapping.queryset = mappings
        if not mappings:
            mapping.widget = forms.HiddenInput()

    def clean_file(self) -> Any:
        if (file := self.cleaned_data["file"]).size > MOST_BYTES:
            raise forms.ValidationError(f"It has {filesizeformat(file.size)}. Split it, or use the command line.")
        return file

    def clean(self) -> None:
        given = self.cleaned_data
        if (saved := given.get("mapping")) and (saved.shop_id, saved.kind) != (given.get("shop"), given.get("kind")):
            self.add_error("mapping", f"They are for files of {saved.kind} in {saved.shop}.")
