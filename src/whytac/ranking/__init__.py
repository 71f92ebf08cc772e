"""From a proof state to ranked tactics: features, neighbors, candidates and scores."""
