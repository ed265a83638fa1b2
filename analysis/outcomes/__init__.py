"""The comparison engine: every outcome of every kind of task is compared here, and nowhere else.

`results.Results` is the way in. It makes a `sample.Sample` of an outcome, which a `sample.Grouping` splits by condition
or by sequence, and a `comparison.Comparison` runs each test of a contrast between those groups. An
`item_grouping.ItemGrouping` splits it by system instead. `factorial` tests crossed factors on the same sample.
`planned` says which of these is the confirmatory test. The other modules put the results into the report's sentences,
tables and figures, and into `check.R`.
"""
