"""Long seeded runs under load and faults. `docs/performance.md` describes each part."""
