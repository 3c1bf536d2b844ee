gbm_add_module(GBMEnsemble)
