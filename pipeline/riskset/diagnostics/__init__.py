"""How far the risk sets, the fits and the weights can be trusted."""
