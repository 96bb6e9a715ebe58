"""The arithmetic of money: prices, credits, payment and refund rows, and the journal. See docs/money.md."""
