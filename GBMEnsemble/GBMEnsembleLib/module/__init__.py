"""GBMEnsemble's logic and panel."""
