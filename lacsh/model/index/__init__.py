"""The default model's index: what is settled from the metrics alone, before any sampling."""
