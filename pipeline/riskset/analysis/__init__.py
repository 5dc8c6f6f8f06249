"""What follows from a fit: tables, diagnostics, weights, curves, predictions."""
