"""Reading tables, building lags, splitting rows and simulating plants."""
