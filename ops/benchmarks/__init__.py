"""Each module measures one subject, beside a yardstick, in one run. `ops/bench` runs them."""
