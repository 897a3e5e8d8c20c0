"""Other projects' robots, on the loop. docs/adapters.md is the manual."""
