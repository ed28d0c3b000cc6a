"""Long seeded runs under load and faults. `benches/README.md` describes each part."""
