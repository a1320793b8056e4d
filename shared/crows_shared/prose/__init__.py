"""Reading what a crow wrote: its citations, its sentences, and whether it is only an excuse."""
