"""Other projects' recordings, in and out. `dirk import` and `dirk export` run this; docs/formats.md is the manual."""
