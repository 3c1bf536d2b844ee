"""What training and evaluating the models of both modules have in common."""
