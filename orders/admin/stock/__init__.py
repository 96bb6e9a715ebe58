"""Stock: what is on the shelves, who has a claim to it, and how it got there."""
