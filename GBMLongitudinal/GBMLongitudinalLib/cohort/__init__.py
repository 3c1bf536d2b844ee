"""Many patients, on local processes or a cluster, with work that survives being stopped."""
