"""GBMLongitudinal's logic and panel."""
