"""dirk's speed, side by side with its peers. docs/speed.md has the method."""
