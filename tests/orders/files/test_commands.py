import io

import pytest
from django.core.management import CommandError, call_command

from tests.orders.cast import SHOP, stock
from tests.orders.files.desk import HEADER, lines, order

pytestmark = pytest.mark.usefixtures("shop")


@pytest.fixture
def run(tmp_path):
    def run(command, content, *arguments):
        """The exit status, and the lines printed."""
        (path := tmp_path / "file.csv").write_text(content)
        status, out = 0, io.StringIO()
        try:
            call_command(command, path, "--shop", SHOP, *arguments, stdout=out)
        except SystemExit as exit:
            status = exit.code
        taken_for, *printed = out.getvalue().splitlines()
        assert taken_for == "Read as a plain table."
        return status, printed

    return run


def test_an_import_lists_refusals_sums_up_by_currency_and_exits_1(run):
    content = lines(HEADER.replace("reference", "No"), "A,EUR,MUG,2,999.50", "B,JPY,MUG,1,10.5", "C,JPY,MUG,1,500")
    refusal = "Row 3 (B): refused. unit_price '10.5': 10.5 has more decimals than JPY, which has 0."
    summary = "2 imported (EUR 1,999.00, JPY 500), 1 refused."
    mapped = "import_orders", content, "--map", "reference=No"
    assert run(*mapped, "--dry-run") == (1, [refusal, f"Dry run, nothing was changed: {summary}"])
    assert run(*mapped) == (1, [refusal, summary])
    assert run(*mapped) == (1, [refusal, "0 imported, 2 unchanged, 1 refused."])


def test_files_take_an_order_from_import_to_export(run):
    assert run("import_stock", "sku,on_hand\nMUG,5") == (
        0,
        ["Row 2 (MUG): done. Set to 5. The SKU is new.", "1 applied, 0 refused."],
    )
    assert run("import_orders", lines(HEADER, "1001,EUR,MUG,2,5"))[0] == 0
    assert run("import_payments", "purpose,amount\nOrder 1001,10\nGift,3")[1][-1] == (
        "1 booked (EUR 10.00), 1 unmatched (EUR 3.00), 0 refused."
    )
    assert run("import_tracking", "order,tracking\n1001,T1", "--carrier", "DHL")[0] == 0
    assert (order("1001").shipments[0].carrier, stock()) == ("DHL", (3, 0))
    for status, rows in ("shipped", 2), ("new", 1):
        call_command("export_orders", "--shop", SHOP, "--status", status, stdout=(out := io.StringIO()))
        assert len(out.getvalue().splitlines()) == rows


def test_a_missing_file_or_a_bad_map_gets_one_clear_line(run, tmp_path):
    with pytest.raises(CommandError, match="No such file"):
        call_command("import_orders", tmp_path / "absent.csv", "--shop", SHOP)
    with pytest.raises(CommandError, match="FIELD=COLUMN"):
        run("import_orders", HEADER, "--map", "reference")


def test_a_mapping_is_saved_and_used_again(run):
    mapped = "--map", "sku=Ding", "--map", "delta=#2", "--ignore", "Storno", "--again"
    run("import_stock", "Ding,Haufen,Storno\nMUG,1,x", *mapped, "--save-mapping", "Depot")
    for _ in range(2):
        run("import_stock", "Ding,Zahl,Storno\nMUG,4,x", "--mapping", "Depot")
    assert stock() == (5, 0)
    with pytest.raises(CommandError, match=r"no mapping 'Depot' for orders. It has none"):
        run("import_orders", HEADER, "--mapping", "Depot")
