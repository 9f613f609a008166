"""Running chains, storing and resuming them."""
