"""The Latent Causal Socioeconomic Health index."""
