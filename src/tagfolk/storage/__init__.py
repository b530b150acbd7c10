"""Files that tagfolk writes: whole or not at all, and data only."""
