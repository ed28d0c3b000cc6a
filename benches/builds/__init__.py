"""This build beside another replhold binary."""
