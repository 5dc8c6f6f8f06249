"""Arrays in, arrays out: the pass, IRLS, limits, variance. Knows no SQL."""
