"""Speed and memory, as ratios to a peer or a stated baseline in one run."""
