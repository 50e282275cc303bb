"""scikit-learn regressors. Each lowers itself to a plan."""
