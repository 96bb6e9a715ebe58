"""What the journal comes to for some days. It reads no amount from an order's row, so a past month stays as it was."""
