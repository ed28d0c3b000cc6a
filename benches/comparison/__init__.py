"""replhold beside its peers. `benches/README.md` gives the method."""
