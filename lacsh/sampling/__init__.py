"""MCMC: starting, tuning and advancing chains. Nothing here touches the disk."""
