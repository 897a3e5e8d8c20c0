"""How many labels each way of teaching needs. docs/figures.md gives the method and the results."""
